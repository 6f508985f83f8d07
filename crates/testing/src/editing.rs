//! Edits a fixture. `str::replace` does nothing when its text is absent, and the test would then prove nothing.

pub trait EditText {
    /// Replaces each `old`. There must be one.
    fn edit(&self, old: &str, new: &str) -> String;

    /// Replaces the first `old`. There must be one.
    fn edit_first(&self, old: &str, new: &str) -> String;

    /// Replaces each `old`, if there is any. For a template's variables and a program's output, never for a fixture.
    fn substitute(&self, old: &str, new: &str) -> String;
}

impl EditText for str {
    #[track_caller]
    fn edit(&self, old: &str, new: &str) -> String {
        expect_in(self, old);
        str::replace(self, old, new)
    }

    #[track_caller]
    fn edit_first(&self, old: &str, new: &str) -> String {
        expect_in(self, old);
        str::replacen(self, old, new, 1)
    }

    fn substitute(&self, old: &str, new: &str) -> String {
        str::replace(self, old, new)
    }
}

#[track_caller]
fn expect_in(text: &str, old: &str) {
    assert!(text.contains(old), "`{old}` is not in the fixture:\n{text}");
}
