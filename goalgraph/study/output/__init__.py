"""What people read: the echo, the record, reports, tables and transcripts."""
