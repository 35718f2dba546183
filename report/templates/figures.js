// Numbers as words. A figure that does not apply is null or NaN, and is shown as a dash.

const NONE = "–";

// A double would round the largest counts, so they become strings of digits. Arithmetic converts
// those as it goes, but for `+`: use sumOf.
function parseExactly(json) {
    const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\de]+/g;
    const protect = token => (/^\d{16,}$/.test(token) ? `"${token}"` : token);
    return JSON.parse(json.replace(stringOrNumber, protect));
}

const known = value => value != null && Number.isFinite(Number(value));
const sumOf = (rows, key) => rows.reduce((sum, row) => sum + Number(row[key]), 0);
const distinct = values => [...new Set(values)];
const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
const basename = path => path.slice(path.lastIndexOf("/") + 1);

function groupBy(rows, keyOf) {
    const groups = new Map();
    for (const row of rows) {
        const key = keyOf(row);
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key).push(row);
    }
    return groups;
}

// Three digits, in the largest of `units` that fits. Each is 1000 times the one before.
function inUnits(amount, units) {
    let step = 0;
    for (; Math.abs(amount) >= 999.5 && step + 1 < units.length; step++) amount /= 1000;
    return `${Number(Number(amount).toPrecision(3))} ${units[step]}`.trim();
}

function scaled(amount, unit = "") {
    const prefixes = ["", "k", "M", "G", "T", "P", "E", "Z", "Y"];
    return known(amount) ? inUnits(amount, prefixes.map(prefix => prefix + unit)) : NONE;
}

const time = seconds => (known(seconds) ? inUnits(seconds * 1e9, ["ns", "µs", "ms", "s"]) : NONE);
const percent = share => (known(share) ? `${(share * 100).toFixed(1)}%` : NONE);
const exact = count => (known(count) ? BigInt(count).toLocaleString("en-US") : NONE);
const flops = count => (count > 0 ? scaled(count, "FLOP") : NONE);
const flopRate = rate => (rate > 0 ? scaled(rate, "FLOP/s") : NONE);
const bytes = count => scaled(count, "B");
const byteRate = rate => scaled(rate, "B/s");
