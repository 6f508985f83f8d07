//! Loads files again when they change.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::server::webhook::metrics::Reloads;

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
    std::thread::Builder::new().name("reload".to_owned()).spawn(move || {
        loop {
            std::thread::sleep(POLL);
            let earlier = std::mem::replace(&mut seen, contents());
            // A file that is still changing may be half written.
            if seen == earlier && seen != loaded {
                loaded = earlier;
                let result = load();
                match &result {
                    Ok(()) => tracing::info!(what = reloads.what, "reloaded"),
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
