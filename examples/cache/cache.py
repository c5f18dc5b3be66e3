"""Caches an answer for as long as it holds, and learns from the feed that it no longer does.

    freshline up
    python examples/cache/cache.py

It needs only freshline-client, and writes one document to the source `cache-example`.
"""

from freshline.client import AnswerCache, Client

SOURCE = "cache-example"
QUESTION = "How many days of annual leave do staff get?"


def main(client: Client) -> None:
    cache = AnswerCache()

    def ask(when: str) -> str:
        given = client.cached_answer(cache, QUESTION, sources=[SOURCE], budget_ms=10_000)
        print(f"{when} ({'cached' if given.reused else 'new'}): {given.answer.text if given.answer else given.reason}")
        return given.answer_id

    client.create_source(SOURCE)
    client.upsert(SOURCE, "leave", "Staff get 25 days of annual leave.")
    first = ask("At first")
    client.upsert(SOURCE, "leave", "Staff get 25 days of annual leave.\n\nBook it two weeks ahead.")
    ask("After an edit elsewhere")
    client.upsert(SOURCE, "leave", "Staff get 28 days of annual leave.\n\nBook it two weeks ahead.")
    ask("After a correction")

    page = client.outdated()  # An application would keep `next_cursor`, and poll with it.
    while page.answers:
        for entry in page.answers:
            if entry.answer_id == first:
                print("Tell whoever got the first answer:", *(f"{each.id} was {each.change}" for each in entry.changes))
        page = client.outdated(page.next_cursor)


if __name__ == "__main__":
    with Client() as connected:
        main(connected)
