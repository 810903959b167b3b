"""The application, its window, menus, studies and self-test."""
