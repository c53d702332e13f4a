"""What is made of a study for people: its report, its blinded review, and the intervals that MLflow shows."""
