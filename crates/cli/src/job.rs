//! What a command that reads, computes once and writes has in hand.

use std::time::Instant;

use warpline_device::Resources;

use crate::Result;
use crate::global::Global;
use crate::progress::Bar;
use crate::summary::Summary;

pub struct Job {
    pub res: Resources,
    pub summary: Summary,
    bar: Bar,
}

impl Job {
    pub fn start(global: &Global) -> Result<Self> {
        let device = global.open_device()?;
        let bar = Bar::new(global.quiet);
        bar.stage("reading");
        let res = Resources::new(&device)?.with_progress(bar.callback());
        Ok(Self { res, summary: Summary::new(&device, global.reason(&device)), bar })
    }

    pub fn stage(&self, name: &'static str) {
        self.bar.stage(name);
    }

    /// Does the job's one computation, and reports its time.
    pub fn timed<T>(&mut self, name: &'static str, work: impl FnOnce(&Resources) -> Result<T>) -> Result<T> {
        self.stage(name);
        let start = Instant::now();
        let result = work(&self.res)?;
        self.res.synchronize()?;
        let time = start.elapsed();
        self.summary.line(name, format!("{time:.1?}")).field("seconds", time.as_secs_f64());
        Ok(result)
    }

    pub fn finish(mut self) -> Summary {
        self.summary.peak_memory(self.res.device());
        self.summary
    }
}
