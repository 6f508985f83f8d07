//! Recognises Helm templates that were never rendered.

pub const UNRENDERED: &str =
    "this is an unrendered Helm template; render it first: helm template CHART | foregate check -";

const HELM_WORDS: [&str; 7] = [".Values", ".Release", ".Chart", ".Capabilities", "include ", "toYaml", "define "];

/// The offset of the action that explains an error at `failed_at`. Healthy manifests have `{{ }}` in strings too,
/// so it must be on the failing line, begin a line with a trim mark, or use Helm's own words.
pub fn action_in(document: &str, failed_at: Option<usize>) -> Option<usize> {
    let mut start = 0;
    document.split_inclusive('\n').find_map(|line| {
        let span = start..start + line.len();
        start = span.end;
        let (before, action) = line.split_once("{{").filter(|(before, _)| !before.trim_start().starts_with('#'))?;
        let is_helm = (failed_at.is_some_and(|at| span.contains(&at)) && action.contains("}}"))
            || (before.is_empty() && action.starts_with('-'))
            || HELM_WORDS.iter().any(|word| action.contains(word));
        if is_helm { Some(span.start + before.len()) } else { None }
    })
}
