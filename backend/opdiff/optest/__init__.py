"""Operator tests: cases, inputs, goldens, accuracy, stored data and execution."""
