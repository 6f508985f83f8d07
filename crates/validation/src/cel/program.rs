//! One CEL expression, adapted where the `cel` crate differs from the server.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foregate_model::Quantity;
use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::parser::Parser;
use kube_cel::cel::{self, Context, ExecutionError, IdedExpr, ParseErrors};
use serde_json::Value;

use super::{cost, values};
use crate::schema::{Pattern, Schema, WorkLimit};

const LENGTH_LIMIT: usize = 8192;
/// Parsing and evaluation both recurse, with large frames.
const DEPTH_LIMIT: usize = 40;
const PARSER_STACK: usize = 256 << 20;
/// A number alone says how much memory these take.
const UNBOUNDED_FUNCTIONS: [&str; 2] = ["range", "format"];

pub enum Verdict {
    Holds,
    Broken,
    /// It reads this field, which is absent. The server refuses the object for that.
    Lacks(String),
    Unsupported,
    TooCostly,
    /// A bug in the crate.
    Crashed,
}

pub struct Program {
    expression: IdedExpr,
    facts: Facts,
    context: Context<'static>,
}

/// What adapting an expression has found in it.
#[derive(Default)]
struct Facts {
    has_optional_old_self: bool,
    /// In CEL a later item can make up for an error in an earlier one. In the crate it cannot.
    has_loop: bool,
    patterns: BTreeMap<String, Arc<Pattern>>,
}

/// Parses on a thread with a large stack, where `then` gets the result. `None` if the text is too long.
fn parse<T: Send>(source: &str, then: impl FnOnce(Result<IdedExpr, ParseErrors>) -> T + Send) -> Option<T> {
    if source.len() > LENGTH_LIMIT {
        return None;
    }
    let parser = || Parser::new().enable_optional_syntax(true).max_recursion_depth(DEPTH_LIMIT as u16);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(PARSER_STACK);
        thread.spawn_scoped(scope, || then(parser().parse(source))).ok()?.join().ok()
    })
}

/// The crate has CEL's own grammar. Its other complaints may be about what only it lacks.
pub fn has_syntax_error(source: &str) -> bool {
    let is_of_syntax = |errors: ParseErrors| errors.errors.iter().any(|error| error.msg.starts_with("Syntax error"));
    parse(source, |parsed| parsed.err().is_some_and(is_of_syntax)) == Some(true)
}

impl Program {
    /// `None` if it cannot be parsed, or uses what cannot be evaluated here.
    pub fn compile(source: &str, has_optional_old_self: bool) -> Option<Self> {
        let (expression, facts) = parse(source, |parsed| {
            let mut expression = parsed.ok()?;
            let mut facts = Facts { has_optional_old_self, ..Facts::default() };
            facts.adapt(&mut expression.expr, 0)?;
            Some((expression, facts))
        })??;
        Some(Self { expression, context: functions(facts.patterns.clone()), facts })
    }

    /// `old` is given only to a transition rule.
    pub fn run(&self, schema: &Schema, new: &Value, old: Option<&Value>, limit: &WorkLimit) -> Verdict {
        if !limit.spend(cost::worst_case(&self.expression.expr, new, old, &self.facts.patterns)) {
            return Verdict::TooCostly;
        }
        let Ok(result) = catch_unwind(AssertUnwindSafe(|| self.evaluate(schema, new, old))) else {
            return Verdict::Crashed;
        };
        match result {
            Some(Ok(cel::Value::Bool(true))) => Verdict::Holds,
            Some(Ok(cel::Value::Bool(false))) => Verdict::Broken,
            // The server makes a name from `generateName` first. A key that the rule does not spell may be a secret.
            Some(Err(ExecutionError::NoSuchKey(key)))
                if !self.facts.has_loop && *key != "name" && selects(&self.expression.expr, &key) =>
            {
                Verdict::Lacks(key.to_string())
            }
            _ => Verdict::Unsupported,
        }
    }

    fn evaluate(&self, schema: &Schema, new: &Value, old: Option<&Value>) -> Option<cel::ResolveResult> {
        let converter = values::Converter { context: &self.context, sorts_sets: old.is_some() };
        let mut scope = self.context.new_inner_scope();
        scope.add_variable_from_value("self", converter.convert(schema, new)?);
        let old = match old {
            Some(old) => Some(converter.convert(schema, old)?),
            None => None,
        };
        if self.facts.has_optional_old_self {
            let optional = old.map_or_else(OptionalValue::none, OptionalValue::of);
            scope.add_variable_from_value("oldSelf", cel::Value::Opaque(Arc::new(optional)));
        } else if let Some(old) = old {
            scope.add_variable_from_value("oldSelf", old);
        }
        Some(scope.resolve(&self.expression))
    }
}

fn selects(expression: &Expr, key: &str) -> bool {
    match expression {
        Expr::Select(select) => select.field == key || selects(&select.operand.expr, key),
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).any(|each| selects(&each.expr, key)),
        _ => false,
    }
}

impl Facts {
    fn adapt(&mut self, expression: &mut Expr, depth: usize) -> Option<()> {
        if depth > DEPTH_LIMIT {
            return None;
        }
        for inner in parts(expression)? {
            self.adapt(&mut inner.expr, depth + 1)?;
        }
        match expression {
            Expr::Comprehension(_) => self.has_loop = true,
            Expr::Call(call) => self.adapt_call(call)?,
            // The crate reads `a.?b.c` as false. `a[?'b'][?'c']` means the same, and it gets that right.
            Expr::Select(select) if self.is_optional(&select.operand.expr) => {
                if select.test {
                    return None;
                }
                let args = vec![std::mem::take(&mut *select.operand), text(&unescaped(&select.field))];
                *expression = Expr::Call(CallExpr { func_name: operators::OPT_INDEX.to_owned(), target: None, args });
            }
            Expr::Select(select) => select.field = unescaped(&select.field),
            _ => {}
        }
        Some(())
    }

    fn adapt_call(&mut self, call: &mut CallExpr) -> Option<()> {
        match call.func_name.as_str() {
            name if UNBOUNDED_FUNCTIONS.contains(&name) => return None,
            operators::OPT_SELECT => {
                let field = call.args.last_mut()?;
                *field = text(&unescaped(cost::literal_text(&field.expr)?));
                operators::OPT_INDEX.clone_into(&mut call.func_name);
            }
            // The crate checks a subtraction for overflow, and not a negation.
            operators::NEGATE => {
                call.args.insert(0, IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::Int(0.into())) });
                operators::SUBSTRACT.clone_into(&mut call.func_name);
            }
            "matches" | "find" | "findAll" => {
                let source = cost::pattern_of(call)?;
                let pattern = Pattern::new(source);
                pattern.states()?;
                self.patterns.insert(source.to_owned(), Arc::new(pattern));
            }
            _ => {}
        }
        Some(())
    }

    fn is_optional(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Ident(name) => name == "oldSelf" && self.has_optional_old_self,
            Expr::Call(call) if call.func_name == operators::INDEX => {
                call.args.first().is_some_and(|list| self.is_optional(&list.expr))
            }
            Expr::Call(call) => [operators::OPT_INDEX, "or", "of", "first", "last"].contains(&call.func_name.as_str()),
            _ => false,
        }
    }
}

/// `None` for a form that the crate cannot evaluate.
fn parts(expression: &mut Expr) -> Option<Vec<&mut IdedExpr>> {
    Some(match expression {
        Expr::Unspecified | Expr::Struct(_) => return None,
        Expr::Ident(_) | Expr::Literal(_) => Vec::new(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let mut all = Vec::new();
            for entry in &mut map.entries {
                let EntryExpr::MapEntry(entry) = &mut entry.expr else { return None };
                all.extend([&mut entry.key, &mut entry.value]);
            }
            all
        }
        Expr::Comprehension(each) => {
            vec![&mut each.iter_range, &mut each.accu_init, &mut each.loop_cond, &mut each.loop_step, &mut each.result]
        }
    })
}

pub fn text(text: &str) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::String(text.into())) }
}

/// A rule writes `max-age` as `max__dash__age`, and the reserved word `namespace` as `__namespace__`.
fn unescaped(field: &str) -> String {
    if let Some(word) = field.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"))
        && !word.contains("__")
    {
        return word.to_owned();
    }
    let escapes = [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/"), ("__underscores__", "__")];
    escapes.into_iter().fold(field.to_owned(), |field, (escape, sign)| field.replace(escape, sign))
}

fn functions(patterns: BTreeMap<String, Arc<Pattern>>) -> Context<'static> {
    let mut context = Context::default().with_all();
    // The crate compiles the pattern at each call, and its `\d` and `\w` match more than Go's.
    context.add_function("matches", move |This(text): This<Arc<String>>, source: Arc<String>| {
        let pattern = patterns.get(source.as_str());
        pattern.and_then(|pattern| pattern.matches(&text, &WorkLimit::default())).ok_or(ExecutionError::NoSuchOverload)
    });
    // It counts a text's bytes, and CEL counts characters.
    context.add_function("size", |This(value): This<cel::Value>| {
        let size = match value {
            cel::Value::String(text) => text.chars().count(),
            cel::Value::Bytes(bytes) => bytes.len(),
            cel::Value::List(items) => items.len(),
            cel::Value::Map(entries) => entries.map.len(),
            _ => return Err(ExecutionError::NoSuchOverload),
        };
        Ok(size as i64)
    });
    // It wants a digit, where the server reads `-` or `Gi` as 0. Its `quantity` fails for those, which skips the rule.
    context.add_function("isQuantity", |text: Arc<String>| text.trim() == *text && text.parse::<Quantity>().is_ok());
    // It has no `type()`, by which rules tell a number from a percentage.
    context.add_function("type", |value: cel::Value| match value {
        cel::Value::Int(_) => Ok(cel::Value::from("int")),
        cel::Value::String(_) => Ok(cel::Value::from("string")),
        _ => Err(ExecutionError::NoSuchOverload),
    });
    for name in ["int", "string"] {
        context.add_variable_from_value(name, name);
    }
    context
}
