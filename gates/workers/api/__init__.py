"""A project's public interface, as griffe reads it, and the ways in which it can break."""
