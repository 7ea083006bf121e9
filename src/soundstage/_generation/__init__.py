"""Making calls that nobody recorded from what a draft knows: for tasks, varied states and the list of gaps."""
