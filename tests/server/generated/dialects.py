"""Writes a table as files in a random dialect, with the options that read them back."""

import gzip
import re
from datetime import datetime

from .values import ZONES

ENCODINGS = {"WIN1252": "cp1252", "LATIN1": "latin-1", "UTF-16": "utf-16", "SJIS": "cp932"}
FEATURES = [
    *("delimiter", "quote", "escape", "encoding", "bom", "line_ends", "blank_lines", "header"),
    *("decimal_comma", "thousands", "currency", "date_order", "date_format", "timezone"),
    *("trim", "null", "null_values", "comment", "title", "units", "footer", "ragged"),
    *("ignore", "set_null", "glob", "gzip"),
]
NUMBERS = ("int", "numeric", "float")


def copy_csv(rows):
    """The rows as COPY reads them on any version."""
    quoted = [["" if v is None else '"' + v.replace('"', '""') + '"' for v in row] for row in rows]
    return "".join(",".join(row) + "\n" for row in quoted).encode()


class Dialect:
    def __init__(self, rng, features):
        self.rng = rng
        self.features = features
        self.options = {}
        self.delimiter = self.option("delimiter", ";;\t|:") or ","
        self.quote = self.option("quote", "'") or '"'
        self.escape = self.option("escape", "\\") or self.quote
        self.codec = ENCODINGS.get(self.option("encoding", list(ENCODINGS)), "utf-8")
        if "bom" in features and self.codec == "utf-8":
            self.codec = rng.choice(["utf-8-sig", "utf-16"])
        self.zone = self.option("timezone", ZONES[:-1])
        self.header = self.option("header", ["true", "false", "match"])
        self.nulls = [self.option("null", ["NULL", "\\N"]) or ""]
        if self.option("null_values", ["{NA,n/a,-}"]):
            self.nulls += ["NA", "n/a", "-"]
        self.option("trim", ["true"])
        self.option("comment", "#")
        self.option("ragged", ["pad", "fit"], "ragged_rows")
        self.option("set_null", ["set_null"], "on_error")
        self.option("ignore", ["ignore"], "on_error")
        self.quote_share = rng.choice([0, 0, 0.3, 1])

    def option(self, feature, choices, name=None):
        if feature not in self.features:
            return None
        self.options[name or feature] = value = self.rng.choice(choices)
        return value

    def choose_spellings(self, columns):
        """Sets the options on numbers and dates, for the table or column by column."""
        rng, numbers, dates = self.rng, {}, {}
        comma = "decimal_comma" in self.features
        if comma or self.delimiter == ";":
            numbers["decimal_separator"] = "," if comma else "."
        if "thousands" in self.features:
            numbers["thousands_separator"] = rng.choice(".. '" if comma else ",, '")
        if "currency" in self.features:
            numbers["currency_symbol"] = "$" if self.codec == "cp932" else rng.choice("$£")
        if "date_order" in self.features:
            dates["date_order"] = rng.choice(["DMY", "MDY", "YMD"])
        on_table = rng.random() < 0.5 and all(c.type.fast for c in columns)
        if on_table:
            self.options |= numbers | dates
        for column in columns:
            family = column.type.family
            if not on_table:
                column.options |= numbers if family in NUMBERS else {}
                column.options |= dates if family == "date" else {}
            regular = family == "date" and column.tame and column.type.name != "timestamptz"
            if regular and "date_format" in self.features and not dates:
                time = "" if column.type.base == "date" else " %H:%M:%S"
                column.options["date_format"] = (
                    rng.choice(["%d.%m.%Y", "%b %d, %Y", "%Y%m%d"]) + time
                )

    def spell(self, column, value):
        options = self.options | column.options
        if column.type.family in NUMBERS:
            value = value.replace(".", options.get("decimal_separator", "."))
            if plain := re.fullmatch(r"(-?)([1-9]\d*)([.,]\d+)?", value):
                sign, whole, fraction = plain.groups("")
                if self.rng.random() < 0.8:
                    whole = f"{int(whole):,}".replace(",", options.get("thousands_separator", ""))
                    sign = sign or options.get("currency_symbol", "")
                return sign + whole + fraction
        elif "date_format" in options:
            return datetime.fromisoformat(value).strftime(options["date_format"])
        elif column.type.family == "date" and "date_order" in options:
            layout = {"DMY": r"\3/\2/\1", "MDY": r"\2/\3/\1", "YMD": r"\1/\2/\3"}
            return re.sub(
                r"^([12]\d{3})-(\d\d)-(\d\d)(?= |$)", layout[options["date_order"]], value
            )
        return value

    def field(self, text):
        rng, trim = self.rng, "trim" in self.options
        if text is None:
            return rng.choice(self.nulls)
        needs_quotes = (
            text in self.nulls
            or any(c in text for c in self.delimiter + "\r\n")
            or text.lstrip().startswith((self.quote, "#"))
            or (self.quote in text and rng.random() < 0.5)
            or (trim and text != text.strip())
        )
        if needs_quotes or rng.random() < self.quote_share:
            special = self.quote + self.escape
            return self.quote + "".join(self.escape * (c in special) + c for c in text) + self.quote
        return " " * rng.randint(0, 2) + text + " " * rng.randint(0, 2) if trim else text

    def records(self, layout, row):
        """One row's record, with lines before it that are not rows."""
        rng, on_error, ragged = self.rng, *map(self.options.get, ("on_error", "ragged_rows"))
        texts = [
            "spare" if c is None else None if row[c.name] is None else self.spell(c, row[c.name])
            for c in layout
        ]
        typed = [n for n, c in enumerate(layout) if c and c.type.family != "text"]
        fields = [self.field(text) for text in texts]
        if "comment" in self.options and rng.random() < 0.15:
            yield rng.choice(["#", '# an "open quote', "#" + self.delimiter * (len(layout) - 1)])
        if "blank_lines" in self.features and rng.random() < 0.15:
            yield rng.choice(["", "  "])
        if on_error == "ignore" and rng.random() < 0.2:
            bad = rng.choice(typed)
            faults = [[*fields[:bad], "bogus", *fields[bad + 1 :]]]
            faults += [] if ragged else [["short", "row"], [*fields, "long"]]
            yield self.delimiter.join(rng.choice(faults))
        for n in typed:
            if on_error == "set_null" and texts[n] is None and rng.random() < 0.5:
                fields[n] = "bogus"
        if ragged == "fit" and rng.random() < 0.2:
            fields += ["long", self.field("row\n")]
        elif ragged:
            while texts[len(fields) - 1] is None and rng.random() < 0.7:
                fields.pop()
        yield self.delimiter.join(fields)

    def file(self, columns, rows):
        rng, layout, lines = self.rng, list(columns), []
        if self.header is None and self.features:
            layout += [None] * rng.randint(0, 1)  # a field that the table does not declare
            rng.shuffle(layout)
        if "title" in self.features:
            lines += ["Quarterly report", "All regions"]
            if self.header or "skip" in self.options:
                self.options["skip"] = 2
        if self.header != "false":
            lines.append(self.delimiter.join(c.name if c else "undeclared" for c in layout))
            if self.option("units", [1], "skip_after_header"):
                lines.append(self.delimiter.join("unit" for _ in layout))
        names = [c.name for c in columns]
        for row in rows:
            lines += self.records(layout, dict(zip(names, row, strict=True)))
        if self.option("footer", [2], "skip_footer"):
            lines += [f"Total{self.delimiter}{len(rows)}", "End of report"]
        ends = ["\n"]
        if "line_ends" in self.features:
            ends = rng.choice([["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
        text = "".join(line + rng.choice(ends) for line in lines)
        content = (text.rstrip("\r\n") if rng.random() < 0.2 else text).encode(self.codec)
        zipped = "gzip" in self.features and rng.random() < 0.8
        return gzip.compress(content, mtime=0) if zipped else content

    def files(self, table):
        """The files' contents, in order. Completes `options` and each column's."""
        rng, rows = self.rng, table.rows
        self.choose_spellings(table.columns)
        if self.header is None and self.delimiter != ":" and rng.random() < 0.5:
            self.options.pop("delimiter", None)  # the header reveals it
        cuts = rng.choices(range(len(rows) + 1), k=3 if "glob" in self.features else 0)
        ranges = zip([0, *sorted(cuts)], [*sorted(cuts), len(rows)], strict=True)
        return [self.file(table.columns, rows[start:end]) for start, end in ranges]
