# A small shop, and a change to 28 of its files. The caller defines commit and $pictures.
edit() { script=$1; shift; for file; do sed "$script" "$file" > edited; mv edited "$file"; done; }
module() {
	cat <<EOF
import { round, type Money } from "../money";
import type { Line, Order } from "../types";

/**
 * Works out the $1 of an order, in the order's own currency.
 * Amounts are in cents.
 */
export class $2 {
  constructor(private readonly order: Order) {}

EOF
	for name in taxable exempt discounted shipped returned; do
		cat <<EOF
  $name(): Line[] {
    // Lines with no quantity are placeholders.
    return this.order.lines.filter((line) => line.$name && line.quantity > 0);
  }

EOF
	done
	cat <<EOF
  total(rate = 0.2): Money {
    let sum = 0;
    for (const line of this.order.lines) {
      sum += Math.floor(line.price * line.quantity * (1 + rate));
    }
    if (sum < 0) throw new RangeError("a total cannot be negative");
    return { amount: sum, currency: this.order.currency };
  }

  toString(): string {
    const { amount, currency } = this.total();
    return currency + " " + (amount / 100).toFixed(2);
  }
}
EOF
}

git init -b main
mkdir -p src/api src/cart src/checkout/payment-providers src/reports db/migrations docs public scripts test/fixtures
modules="src/api/orders.ts src/api/refunds.ts src/cart/basket.ts src/cart/discounts.ts src/cart/totals.ts src/checkout/invoice.ts
	src/checkout/payment-providers/bank-transfer-reconciliation.ts src/checkout/shipping.ts src/checkout/tax.ts src/reports/daily.ts"
for file in $modules src/reports/legacy.ts src/utils.ts; do module "$(basename "$file" .ts)" Calculator > "$file"; done
printf '# Shop\n\nA small shop.\n\n## Prices\n\nPrices are **rounded down**.\n' | tee README.md > docs/pricing.md
printf '{\n  "name": "shop",\n  "version": "1.4.0",\n  "private": true\n}\n' > package.json
seq -f '    "node_modules/package-%g": { "version": "1.0.0" },' 300 > package-lock.json
printf '@echo off\r\nnode scripts\\build.js\r\n' > scripts/build.bat
printf 'package main\n\nfunc total(prices []float64) (sum int) {\n\tfor _, price := range prices {\n\t\tif price > 0 {\n\t\t\tsum += int(price * centsPerUnit) // The export has whole units.\n\t\t}\n\t}\n\treturn sum\n}\n' > scripts/audit.go
printf 'import csv\n\n\ndef total(rows):\n    """Adds up an export."""\n    return sum(int(row["price"]) for row in rows)\n' > scripts/export.py
printf 'export const OLD_RATE = 0.175;\n' > src/reports/legacy.ts
echo 'TAX_KEY=made-up' > .env
cp "$pictures/old" public/banner.png
commit

edit 's/Math.floor(/round(/' $modules
edit 's/^  constructor.*/  \/** The order is not copied. *\/\n&/' src/cart/totals.ts
edit 's/\*\*rounded down\*\*/**rounded to the nearest cent**, line by line/' README.md docs/pricing.md
edit 's/1\.4\.0/1.5.0/' package.json
edit 's/1\.0\.0/1.0.1/' package-lock.json
edit 's/int(price \* centsPerUnit)/round(price * centsPerUnit)/' scripts/audit.go
edit 's/build.js/build.js --minify/' scripts/build.bat
edit 's/int(row\["price"\])/round(float(row["price"]))/' scripts/export.py
rm src/reports/legacy.ts
mv src/utils.ts src/order-utils.ts
echo 'TAX_KEY=made-up-too' > .env
cp "$pictures/new" public/banner.png
printf '<svg xmlns="http://www.w3.org/2000/svg" width="96" height="96">\n  <script>top.ran = true</script>\n  <image href="/loaded"/>\n  <circle cx="48" cy="48" r="40" fill="#2a7"/>\n</svg>\n' > public/badge.svg
seq -f 'function f%g(a){return a+1};' 200 | tr -d '\n' > public/app.min.js
printf -- '-- Totals are whole cents.\nALTER TABLE orders ALTER COLUMN total TYPE integer;\n' > db/migrations/014_cents.sql
printf 'export type Money = { amount: number; currency: string };\n\n/** Rounds half away from zero. */\nexport function round(cents: number): number {\n  return Math.sign(cents) * Math.round(Math.abs(cents));\n}\n' > src/money.ts
printf 'import { round } from "../src/money";\n\ntest("half a cent rounds up", () => {\n  expect(round(10.5)).toBe(11);\n});\n' > test/money.test.ts
seq -f '%g,GBP,1999' 900 > test/fixtures/orders.csv
printf '# Changes\n\n- Lines are rounded to the nearest cent.\n' > CHANGELOG.md
