//! Compares the measured costs with their targets, and prints the table.

use crate::case::Case;

/// The maximum ratio of CPU times between an input and one ten times its size.
const MAX_GROWTH: f64 = 12.0;

#[derive(Clone, Copy)]
pub struct Cost {
    pub elapsed_ms: f64,
    pub cpu_ms: f64,
    pub megabytes: f64,
}

#[derive(Clone, Copy)]
pub enum Metric {
    ElapsedMs,
    Megabytes,
}

struct Target {
    /// The measured value divided by its maximum.
    distance: f64,
    description: String,
}

pub struct Row {
    name: String,
    /// One for each size.
    costs: Vec<Cost>,
    targets: Vec<Target>,
}

impl Row {
    pub fn new(name: &str, case: &Case, costs: &[Cost], peer_costs: &[Cost]) -> Self {
        let largest = costs[costs.len() - 1];
        let mut targets = Vec::new();
        if let [usual, _] = costs {
            let growth = largest.cpu_ms / usual.cpu_ms;
            targets.push(Target {
                distance: growth / MAX_GROWTH,
                description: format!("growth {growth:.1}x of {MAX_GROWTH}x"),
            });
        }
        for &(metric, maximum) in &case.limits {
            let (value, unit) = match metric {
                Metric::ElapsedMs => (largest.elapsed_ms, "ms"),
                Metric::Megabytes => (largest.megabytes, "MB"),
            };
            targets.push(Target {
                distance: value / maximum,
                description: format!("{value:.0} of {maximum} {unit}"),
            });
        }
        for ((peer, max_ratio), peer_cost) in case.peers.iter().zip(peer_costs) {
            let ratio = largest.elapsed_ms / peer_cost.elapsed_ms;
            let cpu_ratio = largest.cpu_ms / peer_cost.cpu_ms;
            targets.push(Target {
                distance: ratio / max_ratio,
                description: format!(
                    "{ratio:.2}x of {max_ratio:.2}x {} (CPU {cpu_ratio:.2}x)",
                    peer.name
                ),
            });
        }
        Self {
            name: name.to_owned(),
            costs: costs.to_vec(),
            targets,
        }
    }

    fn get_distance(&self) -> f64 {
        let distances = self.targets.iter().map(|target| target.distance);
        distances.fold(0.0, f64::max)
    }

    pub fn is_on_target(&self) -> bool {
        self.get_distance() <= 1.0
    }

    fn print_line(&self, name_width: usize) {
        let costs = String::from_iter(self.costs.iter().map(|cost| {
            format!(
                "{:10.1}{:9.1}{:7.1}",
                cost.elapsed_ms, cost.cpu_ms, cost.megabytes
            )
        }));
        let targets = Vec::from_iter(self.targets.iter().map(|target| {
            let status = if target.distance > 1.0 { "MISSED " } else { "" };
            format!("{status}{}", target.description)
        }));
        println!(
            "{:8.2}  {:name_width$}{costs:52}  {}",
            self.get_distance(),
            self.name,
            targets.join("; ")
        );
    }
}

/// Prints `rows`, with the farthest from its target first. Returns true if every target is met.
pub fn print_rows(mut rows: Vec<Row>) -> bool {
    rows.sort_by(|left, right| right.get_distance().total_cmp(&left.get_distance()));
    let name_width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    let columns = format!("{:>10}{:>9}{:>7}", "ms", "CPU ms", "MB");
    println!(
        "{:10}{:name_width$}{:>26}{:>26}",
        "", "", "Usual size", "Ten times the size"
    );
    println!(
        "Distance  {:name_width$}{columns}{columns}  Targets at the largest size",
        "Case [usual size]"
    );
    for row in &rows {
        row.print_line(name_width);
    }
    rows.iter().all(Row::is_on_target)
}
