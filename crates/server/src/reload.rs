//! Loads files again when they change.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::webhook::metrics::Reloads;

/// The kubelet swaps a mounted file through links, which polling follows and inotify does not.
const POLL: Duration = Duration::from_secs(1);

/// Loads now, and returns that error. Later ones are logged, and `load` must then have changed nothing.
pub fn follow(paths: Vec<PathBuf>, reloads: Reloads, load: impl Fn() -> Result<()> + Send + 'static) -> Result<()> {
    // A pipe can be read only once.
    let paths: Vec<PathBuf> = paths.into_iter().filter(|path| path.is_file()).collect();
    let contents = move || paths.iter().map(|path| std::fs::read(path).ok()).collect::<Vec<_>>();
    let mut loaded = contents();
    load()?;
    let mut seen = loaded.clone();
    let mut in_use = loaded.clone();
    std::thread::Builder::new().name("reload".to_owned()).spawn(move || {
        loop {
            std::thread::sleep(POLL);
            let earlier = std::mem::replace(&mut seen, contents());
            // A file that is still changing may be half written.
            if seen == earlier && seen != loaded {
                loaded = earlier;
                let mut files = in_use.iter().flatten().zip(loaded.iter().flatten());
                let result = files.try_for_each(|(old, new)| expect_whole(old, new)).and_then(|()| load());
                match &result {
                    Ok(()) => {
                        in_use.clone_from(&loaded);
                        tracing::info!(what = reloads.what, "reloaded");
                    }
                    Err(error) => {
                        tracing::error!(
                            what = reloads.what,
                            error = format!("{error:#}"),
                            "refused a change; keeping the old"
                        );
                    }
                }
                reloads.record(result.is_ok());
            }
        }
    })?;
    Ok(())
}

/// A writer that stops halfway may leave a valid file, in which every missing setting takes its default.
fn expect_whole(old: &[u8], new: &[u8]) -> Result<()> {
    ensure!(
        has_settings(new) || !has_settings(old),
        "the file has become empty, as if half written; to go back to the defaults, write `{{}}`"
    );
    let rest = old.strip_prefix(new).unwrap_or_default();
    let is_at_line_end =
        new.is_empty() || new.ends_with(b"\n") || rest.first().is_none_or(|next| b"\r\n".contains(next));
    ensure!(is_at_line_end, "the file is cut off inside a line, as if half written; end it with a newline");
    Ok(())
}

fn has_settings(contents: &[u8]) -> bool {
    let text = String::from_utf8_lossy(contents);
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.any(|line| !line.is_empty() && !line.starts_with('#') && line != "---")
}

#[cfg(test)]
mod tests {
    use super::expect_whole;

    #[test]
    fn no_beginning_of_a_file_is_taken_for_the_whole() {
        let file = b"# Rolling out\n---\nmode: warn\n";
        for length in 0..file.len() - 1 {
            assert!(expect_whole(file, &file[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn an_edit_that_removes_settings_is_taken() {
        let file = b"version: 1\nmode: warn\n";
        for edited in ["{}", "version: 1\n", "version: 1", "version: 1\nmode: warn"] {
            assert!(expect_whole(file, edited.as_bytes()).is_ok(), "{edited}");
        }
        assert!(expect_whole(b"# nothing yet\n", b"").is_ok());
    }
}
