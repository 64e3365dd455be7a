"""Totals the `amount` column of the CSV on standard input."""

import csv
import sys
from decimal import Decimal

amounts = [Decimal(row["amount"]) for row in csv.DictReader(sys.stdin)]
amounts = [amount for amount in amounts if amount > 0]
print(f"{sum(amounts):.2f}")
