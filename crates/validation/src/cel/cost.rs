//! The most work that an expression can take on a value. An evaluation cannot be stopped, so this is found first.

use std::collections::BTreeMap;
use std::num::Saturating;
use std::sync::Arc;

use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};
use serde_json::Value;

use crate::schema::Pattern;

type Count = Saturating<u64>;

/// What a value weighs beside its text.
const NODE: Count = Saturating(16);
/// `find` and `findAll` compile their pattern at each call.
const COMPILATION: Count = Saturating(100_000);
/// Their result is a switch or a number, however large their arguments are.
const TESTS: [&str; 18] = [
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::LESS,
    operators::LESS_EQUALS,
    operators::GREATER,
    operators::GREATER_EQUALS,
    operators::LOGICAL_AND,
    operators::LOGICAL_OR,
    operators::LOGICAL_NOT,
    operators::NOT_STRICTLY_FALSE,
    operators::IN,
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "hasValue",
    "isIP",
];

/// Upper bounds that hold for a value, and for all that is in it.
#[derive(Clone, Copy, Default)]
struct Size {
    /// About its bytes.
    weight: Count,
    /// Of a list or a map.
    items: Count,
    item_weight: Count,
}

const SMALL: Size = Size { weight: NODE, items: Saturating(0), item_weight: Saturating(0) };

impl Size {
    fn of(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::holding(items.iter().map(Self::of)),
            Value::Object(fields) => Self::holding(fields.iter().map(|(key, inner)| {
                let size = Self::of(inner);
                Self { weight: size.weight + Saturating(key.len() as u64), ..size }
            })),
            other => Self::of_text(other.as_str().unwrap_or_default().len()),
        }
    }

    fn of_text(length: usize) -> Self {
        Self { weight: NODE + Saturating(length as u64), ..SMALL }
    }

    fn holding(items: impl Iterator<Item = Self>) -> Self {
        let mut all = SMALL;
        for (count, item) in (1..).zip(items) {
            all.weight += item.weight;
            all.items = all.items.max(item.items).max(Saturating(count));
            all.item_weight = all.item_weight.max(item.weight);
        }
        all
    }

    fn joined(self, other: Self) -> Self {
        let item_weight = self.item_weight.max(other.item_weight);
        Self { weight: self.weight + other.weight, items: self.items + other.items, item_weight }
    }

    fn item(self) -> Self {
        Self { weight: self.item_weight.max(NODE), ..self }
    }
}

pub fn worst_case(
    expression: &Expr,
    new: &Value,
    old: Option<&Value>,
    patterns: &BTreeMap<String, Arc<Pattern>>,
) -> u64 {
    let new = Size::of(new);
    let old = old.map_or(SMALL, Size::of);
    let mut estimate =
        Estimate { variables: vec![("self", new), ("oldSelf", old)], patterns, work: new.weight + old.weight };
    estimate.size(expression);
    estimate.work.0
}

pub fn literal_text(expression: &Expr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = expression { Some(text.inner()) } else { None }
}

/// The pattern of `matches` or `find`, if it is written out.
pub fn pattern_of(call: &CallExpr) -> Option<&str> {
    literal_text(&call.target.as_deref().into_iter().chain(&call.args).nth(1)?.expr)
}

struct Estimate<'a> {
    /// The innermost is the last.
    variables: Vec<(&'a str, Size)>,
    patterns: &'a BTreeMap<String, Arc<Pattern>>,
    work: Count,
}

impl<'a> Estimate<'a> {
    /// Adds the work of an expression. Each part's result may be copied once.
    fn size(&mut self, expression: &'a Expr) -> Size {
        let size = match expression {
            Expr::Literal(LiteralValue::Bytes(bytes)) => Size::of_text(bytes.inner().len()),
            Expr::Literal(_) => Size::of_text(literal_text(expression).map_or(0, str::len)),
            Expr::Ident(name) => self.variables.iter().rfind(|(own, _)| own == name).map_or(SMALL, |(_, size)| *size),
            Expr::Select(select) => {
                let map = self.size(&select.operand.expr);
                if select.test { SMALL } else { map.item() }
            }
            Expr::List(list) => Size::holding(list.elements.iter().map(|each| self.size(&each.expr))),
            Expr::Map(map) => Size::holding(map.entries.iter().map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => self.size(&entry.key.expr).joined(self.size(&entry.value.expr)),
                EntryExpr::StructField(_) => SMALL,
            })),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(each) => self.comprehension(each),
            Expr::Struct(_) | Expr::Unspecified => SMALL,
        };
        self.work += size.weight;
        size
    }

    fn call(&mut self, call: &'a CallExpr) -> Size {
        let arguments = call.target.as_deref().into_iter().chain(&call.args);
        let all = arguments.fold(Size::default(), |all, each| all.joined(self.size(&each.expr)));
        let name = call.func_name.as_str();
        let states = pattern_of(call).and_then(|source| self.patterns.get(source)?.states()).unwrap_or(0);
        self.work += match name {
            "matches" => all.weight * Saturating(states),
            "find" | "findAll" => COMPILATION + all.weight * all.weight * Saturating(states),
            // Each compares every part of one argument with the other.
            "contains" | "equivalent" | "intersects" | "distinct" => all.weight * all.items,
            "indexOf" | "lastIndexOf" => all.weight * all.weight,
            _ => Saturating(0),
        };
        let weight = match name {
            _ if TESTS.contains(&name) => return SMALL,
            _ if !name.starts_with(char::is_alphabetic) => return all,
            "split" | "findAll" => {
                return Size { weight: all.weight * NODE, items: all.weight, item_weight: all.weight };
            }
            "replace" => all.weight * all.weight,
            "join" => all.weight * (all.items + Saturating(1)),
            "flatten" => return Size { items: all.weight / NODE, ..all },
            // Quoting and encoding make a text longer.
            _ => all.weight * Saturating(4),
        };
        Size { weight, item_weight: all.item_weight.max(all.weight), ..all }
    }

    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Size {
        let range = self.size(&each.iter_range.expr);
        let work_before = std::mem::take(&mut self.work);
        self.variables.extend([(each.iter_var.as_str(), range.item()), (each.accu_var.as_str(), Size::default())]);
        self.size(&each.loop_cond.expr);
        let added = self.size(&each.loop_step.expr);
        self.variables.truncate(self.variables.len().saturating_sub(2));
        // `map` and `filter` build a list, and copy it at each step. The others keep a switch or a count.
        let result = match each.accu_init.expr {
            Expr::List(_) => Size { weight: added.weight * range.items, items: added.items.max(range.items), ..added },
            _ => SMALL,
        };
        self.work = work_before + range.items * (self.work + result.weight);
        result
    }
}
