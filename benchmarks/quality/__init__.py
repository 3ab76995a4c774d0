"""How true the clusters and events are, for both sets of rules and their peers, in Markdown."""
