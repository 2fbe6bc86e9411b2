"""The same work in other libraries, each in its fastest form that we know."""
