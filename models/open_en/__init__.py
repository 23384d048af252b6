"""The open model: English about any objects. A network reads the words, and exact logic answers."""
