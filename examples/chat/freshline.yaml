# A folder and a table, for people who sign in. See chat.py.
sources:
  handbook:
    kind: folder
    path: handbook
    access: {"pay/**": [group:hr]}
  equipment:
    kind: table
    path: equipment.csv
    key: sku
    columns: {title: name, text: description}

oidc:
  - issuer: https://login.example.com  # Your provider's.
    audience: freshline
    principals: {sub: "user:", groups: "group:"}

# Without a language model, an answer quotes the evidence's own sentences.
# generator: {url: "http://127.0.0.1:11434/v1", model: llama3.2}
