//! The figures, for a person.

use std::fmt::{self, Display, Formatter};

use super::{Figures, Load, Percentiles, Rate};
use crate::report::plural;

impl Display for Figures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let clock = if self.virtual_time { " (virtual time)" } else { "" };
        row(f, "  throughput", &self.whole)?;
        for step in &self.steps {
            row(f, &format!("    step at line {}", step.line), &step.rate)?;
        }
        if let Some(latency) = &self.deletion_latency {
            row(f, "  deletion latency", format!("{latency}{clock}"))?;
        }
        if self.left_deleting > 0 {
            row(f, "  left deleting", plural(self.left_deleting as u64, "object"))?;
        }
        if let Some(bytes) = self.peak_memory_bytes {
            row(
                f,
                "  peak memory",
                format!("{}, with all that runs in Finale's process", mebibytes(bytes)),
            )?;
        }
        for Load {
            name,
            requests,
            requests_per_object,
            conflicts,
            request_latency,
            peak_memory_bytes,
        } in &self.controllers
        {
            write!(f, "\n  {name}")?;
            for (verb, count) in requests {
                let share = requests_per_object[verb];
                row(f, &format!("    {verb}"), format!("{count}, {share:.3} per object"))?;
            }
            row(f, "    conflicts", conflicts)?;
            if let Some(latency) = request_latency {
                row(f, "    request latency", format!("{latency}{clock}"))?;
            }
            if let Some(bytes) = peak_memory_bytes {
                row(f, "    peak memory", mebibytes(*bytes))?;
            }
        }
        Ok(())
    }
}

fn row(f: &mut Formatter<'_>, label: &str, value: impl Display) -> fmt::Result {
    write!(f, "\n{label:22} {value}")
}

fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

impl Display for Rate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {:.3}s", plural(self.objects as u64, "object"), self.seconds)?;
        self.objects_per_second.map_or(Ok(()), |rate| write!(f, ", {rate:.0} per second"))
    }
}

impl Display for Percentiles {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [p50, p90, p99, max] = [self.p50, self.p90, self.p99, self.max].map(|it| it * 1e3);
        write!(
            f,
            "p50 {p50:.1}ms, p90 {p90:.1}ms, p99 {p99:.1}ms, max {max:.1}ms, of {}",
            self.samples
        )
    }
}
