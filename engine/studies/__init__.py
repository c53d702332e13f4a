"""What can be done with a study. The command line and `import graphlift` both call these."""
