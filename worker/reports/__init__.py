"""What experiments leave in their output folder: tables, summaries and HTML reports."""
