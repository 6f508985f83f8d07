//! What a whole repository may cost. A limit for each application would let many small ones fill the memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{RenderError, RenderResult};

pub const APPLICATION_LIMIT: usize = 20_000;

pub struct Limit {
    used: AtomicUsize,
    most: usize,
    why: &'static str,
}

impl Limit {
    const fn new(most: usize, why: &'static str) -> Self {
        Self { used: AtomicUsize::new(0), most, why }
    }

    /// Call it before the work is done, or the memory is taken.
    pub fn spend(&self, amount: usize) -> RenderResult<()> {
        self.used.fetch_add(amount.min(self.most + 1), Ordering::Relaxed);
        self.check()
    }

    pub fn check(&self) -> RenderResult<()> {
        if self.used.load(Ordering::Relaxed) > self.most {
            return Err(RenderError::new(self.why, "check fewer folders at a time, or leave some out with --exclude"));
        }
        Ok(())
    }
}

pub struct Limits {
    /// One counts each time that a root declares it.
    pub applications: Limit,
    /// The rest are in bytes.
    pub variables: Limit,
    pub generators: Limit,
    pub manifests: Limit,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            applications: Limit::new(APPLICATION_LIMIT, "the roots declare over the limit of 20000 applications"),
            variables: Limit::new(16 << 20, "Flux's variables expand to over the limit of 16 MiB"),
            generators: Limit::new(128 << 20, "the ApplicationSets expand to over the limit of 128 MiB"),
            manifests: Limit::new(1 << 30, "the roots hold over the limit of 1 GiB of manifests"),
        }
    }
}

impl Limits {
    /// Which root goes over a limit depends on the order of threads, so the whole repository is refused.
    pub fn check(&self) -> RenderResult<()> {
        [&self.applications, &self.variables, &self.generators, &self.manifests].into_iter().try_for_each(Limit::check)
    }
}
