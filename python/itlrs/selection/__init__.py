"""The search for the columns that say most about a target (chapter 8)."""
