//! Finds the variables that a text names.

/// How many are kept of one value or command line.
pub const KEPT: usize = 32;

/// The name in each `$(NAME)`. To the kubelet, `$$` is one dollar sign that starts nothing.
pub fn for_kubelet(text: &str) -> impl Iterator<Item = &str> {
    let after_signs = text.split("$$").flat_map(|part| part.split("$(").skip(1));
    after_signs.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|name| !name.is_empty())
}

/// The name in each `$NAME` and `${NAME}`.
pub(crate) fn for_shell(text: &str) -> impl Iterator<Item = &str> {
    let after_signs = text.split("$$").flat_map(|part| part.split('$').skip(1));
    let names = after_signs.filter_map(|rest| match rest.strip_prefix('{') {
        Some(braced) => Some(braced.split_once('}')?.0),
        None => rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next(),
    });
    names.filter(|name| !name.is_empty())
}

/// Whether a name is spelt as a variable's, and so is neither a shell's command nor likely a piece of a password.
pub(crate) fn is_upper_case(name: &str) -> bool {
    name.len() > 2
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}
