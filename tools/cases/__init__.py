"""The families of cases that make_cases.py writes."""
