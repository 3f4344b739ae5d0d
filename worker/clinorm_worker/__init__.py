"""The Faust app: intake, agents, delivery, hot swap, HTTP and the review desk."""
