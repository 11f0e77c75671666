//! The input is a plan, which is parsed in both dialects.
#![no_main]

use std::path::Path;

use guard_kit::internals::plans::{Inventory, Roadmap};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let inventory = Inventory::parse(text, |_| false);
    assert_eq!(inventory.unresolved_count, inventory.reference_count);
    for path in ["plan.md", "tasks.md"] {
        let Ok(roadmap) = Roadmap::parse_file(Path::new(path), text) else {
            continue;
        };
        assert!(!roadmap.steps.is_empty());
        assert!(roadmap.find_references().owned_paths.is_sorted());
        for step in &roadmap.steps {
            let preceding_text = &text[..step.source_range.start];
            assert_eq!(preceding_text.matches('\n').count() + 1, step.line_number);
            assert!(text[step.source_range.clone()].contains(']'));
            assert!(step.phase_index < Some(roadmap.phases.len()));
        }
        for blocker in &roadmap.blockers {
            assert!(text[blocker.source_range.clone()].starts_with(['#', '>']));
        }
    }
});
