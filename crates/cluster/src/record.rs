//! What was read through a view, so that no rule has to say what its findings rest on.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;

use foregate_model::{Kind, KindSet};

/// How much of a kind was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReadScope<T> {
    /// A search of the whole cluster, which is too large to repeat and so trusts the watch.
    Anywhere,
    /// Every object of a namespace, or of the whole cluster if that is empty.
    Namespace(T),
    Named(T, T),
}

impl<T> ReadScope<T> {
    fn map<U>(self, mut change: impl FnMut(T) -> U) -> ReadScope<U> {
        match self {
            Self::Anywhere => ReadScope::Anywhere,
            Self::Namespace(namespace) => ReadScope::Namespace(change(namespace)),
            Self::Named(namespace, name) => ReadScope::Named(change(namespace), change(name)),
        }
    }
}

impl ReadScope<String> {
    pub fn as_str(&self) -> ReadScope<&str> {
        match self {
            Self::Anywhere => ReadScope::Anywhere,
            Self::Namespace(namespace) => ReadScope::Namespace(namespace),
            Self::Named(namespace, name) => ReadScope::Named(namespace, name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Read {
    pub kind: Kind,
    pub scope: ReadScope<String>,
}

enum Entry {
    /// The scope has places in `Record::names`.
    Read(KindSet, ReadScope<(usize, usize)>),
    /// The kinds of which the read before it got an unknown or incomplete answer.
    Unknown(KindSet),
    /// The use of an analysis, whose reads are these earlier entries.
    Analysis(Range<usize>),
}

/// Most rules find nothing, so noting a read allocates nothing.
pub struct Record {
    entries: RefCell<Vec<Entry>>,
    names: RefCell<String>,
    /// Where the entries of the present rule, or analysis, begin.
    start: Cell<usize>,
    /// Whether any read was of an unknown kind.
    has_unknown: Cell<bool>,
}

impl Default for Record {
    fn default() -> Self {
        let entries = Vec::with_capacity(96).into();
        let names = String::with_capacity(1024).into();
        Self { entries, names, start: Cell::new(0), has_unknown: Cell::new(false) }
    }
}

impl Record {
    pub fn begin_rule(&self) {
        self.start.set(self.entries.borrow().len());
    }

    pub(crate) fn note(&self, kinds: KindSet, scope: ReadScope<&str>, unknown: KindSet) {
        let mut names = self.names.borrow_mut();
        let scope = scope.map(|name| {
            names.push_str(name);
            (names.len() - name.len(), names.len())
        });
        let mut entries = self.entries.borrow_mut();
        entries.push(Entry::Read(kinds, scope));
        if !unknown.is_empty() {
            self.has_unknown.set(true);
            entries.push(Entry::Unknown(unknown));
        }
    }

    /// The entries of the present rule, and of the analyses that it has used.
    fn for_each_entry(&self, mut visit: impl FnMut(&Entry)) {
        let entries = self.entries.borrow();
        visit_range(&entries, self.start.get()..entries.len(), &mut visit);
    }

    /// The kinds that the present rule has read.
    pub fn kinds(&self) -> KindSet {
        let mut all = KindSet::NONE;
        self.for_each_entry(|entry| {
            if let Entry::Read(kinds, _) = entry {
                all |= kinds;
            }
        });
        all
    }

    /// The kinds of which it got an unknown or incomplete answer.
    pub fn unknown(&self) -> KindSet {
        let mut all = KindSet::NONE;
        self.for_each_entry(|entry| {
            if let Entry::Unknown(kinds) = entry {
                all |= kinds;
            }
        });
        all
    }

    /// Whether the present rule got only whole answers.
    pub fn knows_all(&self) -> bool {
        !self.has_unknown.get() || self.unknown().is_empty()
    }

    pub fn reads(&self) -> Vec<Read> {
        let names = self.names.borrow();
        let mut distinct: BTreeSet<(Kind, ReadScope<&str>)> = BTreeSet::new();
        self.for_each_entry(|entry| {
            if let Entry::Read(kinds, scope) = entry {
                let scope = scope.map(|(from, to)| names.get(from..to).unwrap_or_default());
                distinct.extend(kinds.iter().map(|kind| (kind, scope)));
            }
        });
        distinct.into_iter().map(|(kind, scope)| Read { kind, scope: scope.map(str::to_owned) }).collect()
    }
}

fn visit_range(entries: &[Entry], range: Range<usize>, visit: &mut impl FnMut(&Entry)) {
    for entry in entries.get(range).unwrap_or_default() {
        match entry {
            Entry::Analysis(reads) => visit_range(entries, reads.clone(), visit),
            _ => visit(entry),
        }
    }
}

/// An analysis that is worked out once, and whose reads count for every rule that uses it.
pub struct CachedAnalysis<T> {
    value: OnceCell<(T, Range<usize>)>,
    /// Where its reads were last put in the record.
    noted_at: Cell<usize>,
}

impl<T> Default for CachedAnalysis<T> {
    fn default() -> Self {
        Self { value: OnceCell::new(), noted_at: Cell::new(0) }
    }
}

impl<T> CachedAnalysis<T> {
    pub(crate) fn get(&self, record: &Record, work: impl FnOnce() -> T) -> &T {
        let end = || record.entries.borrow().len();
        let (value, reads) = self.value.get_or_init(|| {
            let start = end();
            let outer = record.start.replace(start);
            let value = work();
            record.start.set(outer);
            self.noted_at.set(start);
            (value, start..end())
        });
        if self.noted_at.get() < record.start.get() {
            self.noted_at.set(end());
            record.entries.borrow_mut().push(Entry::Analysis(reads.clone()));
        }
        value
    }
}
