"""Arguments and printing. Commands import what they need when run, so that start-up stays quick."""
