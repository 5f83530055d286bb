"""Compare students' figures with a reference. It awards no points."""
