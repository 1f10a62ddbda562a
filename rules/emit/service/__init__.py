"""What a rules file with entities or routes adds: storage, HTTP, and the tests of both."""
