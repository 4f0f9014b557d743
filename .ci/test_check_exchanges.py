"""Shows that check_exchanges.py finds each kind of drift, with GitHub's real description."""

import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path

from check_exchanges import Description, main

PACKAGE = Path(__file__).parents[1] / "target/openapi/node_modules/@octokit/openapi"
FILE = PACKAGE / "generated/api.github.com.json"
DESCRIPTION = Description(json.loads(FILE.read_bytes()))
MERGED = {"merged": True, "sha": "abc", "message": "Merged"}


def merge(body=None, status=200, reply=MERGED, **changes):
    return {
        "test": "a_test",
        "enterprise": False,
        "method": "PUT",
        "path": "/repos/acme/app/pulls/1/merge",
        "query": [],
        "body": json.dumps(body or {"merge_method": "squash"}),
        "reply": {"status": status, "body": json.dumps(reply)},
    } | changes


def issues(*query):
    return merge(method="GET", path="/repos/acme/app/issues", query=query, reply=[]) | {
        "body": ""
    }


class CheckExchanges(unittest.TestCase):
    def finds(self, exchange, *expected):
        self.assertEqual(list(DESCRIPTION.problems(exchange)), list(expected))

    def test_a_true_exchange_passes(self):
        self.finds(merge())
        self.finds(merge(enterprise=True, path="/api/v3/repos/acme/app/pulls/1/merge"))
        self.finds(merge(status=401, reply={"message": "Bad credentials"}))
        self.finds(issues(["per_page", "100"], ["since", "2026-01-01T00%3A00%3A00Z"]))

    def test_a_wrong_route(self):
        for wrong in [
            {"path": "/repos/acme/app/pull/1/merge"},
            {"path": "/repos/acme/app/pulls/one/merge"},
            {"method": "POST"},
            {"enterprise": True},
        ]:
            self.finds(merge(**wrong), "GitHub has no such route")

    def test_a_wrong_query(self):
        self.finds(issues(["author", "bob"]), "query.author is not described")
        self.finds(issues(["page", "last"]), "query.page is not of type integer")
        self.finds(issues(["since", "today"]), "query.since is not a time")

    def test_a_wrong_body(self):
        self.finds(merge({"method": "squash"}), "body.method is not described")
        self.finds(merge({"sha": 1}), "body.sha is not of type string")
        self.finds(
            merge({"merge_method": "SQUASH"}),
            "body.merge_method is not one of ['merge', 'squash', 'rebase']",
        )

    def test_a_fault_excuses_only_the_reply(self):
        review = merge(
            {"comments": [{"path": "a"}]},
            method="POST",
            path="/repos/acme/app/pulls/1/reviews",
        )
        self.finds(review | {"reply": None}, "body.comments[].body is missing")

    def test_a_wrong_reply(self):
        self.finds(merge(status=201), "status 201 is not described")
        self.finds(merge(reply=MERGED | {"id": 1}), "reply.id is not described")
        self.finds(
            merge(reply=MERGED | {"merged": 1}), "reply.merged is not of type boolean"
        )
        self.finds(
            merge(reply=MERGED | {"sha": None}), "reply.sha is not of type string"
        )
        self.finds(
            merge(reply={"merged": True, "sha": "abc"}), "reply.message is missing"
        )
        self.finds(
            merge(status=401, reply={"text": "Bad"}), "reply.text is not described"
        )

    def test_graphql_needs_its_envelope(self):
        call = merge(
            {"mutation": "x"}, reply={"data": {}}, method="POST", path="/graphql"
        )
        self.finds(call, "body.query is missing", "body.mutation is not described")

    def test_the_exit_code(self):
        for exchanges, code in [
            ([], 1),
            ([merge()], 0),
            ([merge(), merge(status=201)], 1),
        ]:
            with (
                tempfile.TemporaryDirectory() as folder,
                contextlib.redirect_stdout(io.StringIO()),
            ):
                Path(folder, "a.jsonl").write_text(
                    "\n".join(map(json.dumps, exchanges))
                )
                self.assertEqual(main(str(FILE), folder), code)


if __name__ == "__main__":
    unittest.main()
