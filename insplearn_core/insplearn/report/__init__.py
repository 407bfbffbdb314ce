"""Offline HTML reports: `page` renders one, and the other modules say what goes on it."""
