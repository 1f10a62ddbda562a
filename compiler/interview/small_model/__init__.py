"""The interview with a small model: it writes Python, the lifter makes rules of that, and the drafts are compared."""
