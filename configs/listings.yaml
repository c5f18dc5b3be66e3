# A listings aggregator: two providers whose exports differ, and a TV guide, with the same fields to filter on.
#   freshline up --config configs/listings.yaml
#   freshline search -f territory=DE
classes:
  catalogue: {objective: 5m, max_staleness: 6h, on_stale: abstain}

sources:
  lanternflix:
    kind: table
    path: samples/listings/lanternflix.csv
    class: catalogue
    key: [sku, territory]
    rename: {name: title, genre: genres}
    ignore: [row]
    lists: [genres]
    columns: {text: synopsis, uri: link, valid_from: available_from, valid_until: available_until}
    timezone: Europe/Berlin
    date_order: dmy
    decimal: ","
    metadata: {provider: Lanternflix}

  harbour:
    kind: table
    path: samples/listings/harbour.jsonl
    class: catalogue
    key: id
    columns: {text: description, changed_at: updated, valid_from: window.start, valid_until: window.end}
    metadata: {provider: Harbour}

  guide:
    kind: xmltv
    path: samples/listings/guide.xml
    class: catalogue
    timezone: Europe/Berlin
    metadata: {provider: Broadcast, territory: DE}
