"""Write the example files beside this script. The data is made up, and the same on every run.

`generate.py months` writes a year of monthly files instead, three of them faulty.
"""

import csv
import math
import random
import sys
from datetime import date, timedelta
from pathlib import Path

TODAY = date(2026, 1, 1)
PLANS = {"basic": (19, 0.5), "plus": (39, 0.0), "pro": (69, -0.9)}  # list price, log-odds
REGIONS = {"east": 0.0, "north": -0.3, "south": 0.5, "west": 0.1}
BLANK_SHARES = {"age": 0.05, "region": 0.04}

Row = dict[str, object]


def happens(log_odds: float, chance: random.Random) -> bool:
    return chance.random() < 1 / (1 + math.exp(-log_odds))


def customer(number: int, chance: random.Random) -> Row:
    plan = chance.choices(list(PLANS), [5, 3, 2])[0]
    region = chance.choice(list(REGIONS))
    price, plan_effect = PLANS[plan]
    age = round(chance.triangular(18, 80, 34))
    fee = round(price + chance.uniform(-6, 24), 2)
    days = chance.randint(45, 2200)
    # Customers pause their plans, so the months paid for do not follow from the date alone.
    tenure = max(1, round(days / 30.4 * chance.uniform(0.4, 1)))
    calls = int(chance.expovariate(0.5))
    log_odds = plan_effect + REGIONS[region] - 0.02 * age + 0.025 * fee - 0.07 * tenure
    row: Row = {
        "customer_id": f"C{number:05}",
        "age": age,
        "plan": plan,
        "region": region,
        "monthly_fee": f"{fee:.2f}",
        "tenure_months": tenure,
        "signed_up": TODAY - timedelta(days),
        "support_calls": calls,
        "churned": "yes" if happens(log_odds + 0.5 * calls - 0.6, chance) else "no",
    }
    return row | {name: "" for name, share in BLANK_SHARES.items() if chance.random() < share}


def applicant(chance: random.Random) -> Row:
    first, second = (round(chance.uniform(30, 100), 1) for _ in range(2))
    admitted = happens(0.13 * first + 0.11 * second - 15, chance)
    return {"exam1": first, "exam2": second, "admitted": int(admitted)}


def write(name: str, rows: list[Row], without: str = "") -> None:
    columns = [column for column in rows[0] if column != without]
    with (Path(__file__).parent / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_months() -> None:
    """April's labels and two of June's columns are shuffled, and September's fees are cents."""
    chance = random.Random(2)
    Path(__file__).with_name("months").mkdir(exist_ok=True)
    for month in range(1, 13):
        rows = [customer(1000 * month + number, chance) for number in range(1000)]
        for column in {4: ["churned"], 6: ["tenure_months", "support_calls"]}.get(month, []):
            cells = chance.sample([row[column] for row in rows], len(rows))
            rows = [row | {column: cell} for row, cell in zip(rows, cells, strict=True)]
        if month == 9:
            rows = [row | {"monthly_fee": str(row["monthly_fee"]).replace(".", "")} for row in rows]
        write(f"months/{month:02}.csv", rows)


def main() -> None:
    chance = random.Random(1)
    customers = [customer(number, chance) for number in range(1, 1021)]
    write("churn.csv", customers[:1000])
    write("new.csv", customers[1000:], without="churned")
    write("exams.csv", [applicant(chance) for _ in range(120)])


if __name__ == "__main__":
    write_months() if sys.argv[1:] == ["months"] else main()
