"""What the desk keeps in SQLite: entries, decisions, the audit, and the counts that its lists need."""
