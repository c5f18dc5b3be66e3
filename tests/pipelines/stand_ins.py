"""A website, a WebDAV drive and a Confluence site, each an `answer` for `servers.serving`."""

import re
import zlib
from urllib.parse import quote, unquote, urlencode


class Website:
    def __init__(self):
        self.pages = {}
        """By path: HTML, bytes, or a whole reply."""
        self.offers_versions = True

    @staticmethod
    def sitemap(home, paths, kind="urlset", lastmod=None):
        entry, time = "url" if kind == "urlset" else "sitemap", f"<lastmod>{lastmod}</lastmod>" if lastmod else ""
        entries = "".join(f"<{entry}><loc>\n {home}{path}</loc>{time}</{entry}>" for path in paths)
        return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'.encode()

    def __call__(self, request):
        page = self.pages.get(unquote(request.route), (404, {}, b""))
        if isinstance(page, tuple):
            return page
        headers, body = ({"Content-Type": "text/html"}, page.encode()) if isinstance(page, str) else ({}, page)
        if self.offers_versions:
            headers["ETag"] = f'"{zlib.crc32(body)}"'
            if request.headers["If-None-Match"] == headers["ETag"]:
                return 304, headers, b""
        return 200, headers, body


class Drive:
    """Unlike rclone's own server, it takes any name, and can misstate a size or refuse a folder."""

    def __init__(self, files):
        self.files, self.stated_size, self.refused = files, None, set()

    def __call__(self, request):
        path = unquote(request.route).strip("/")
        folders = {name[:at] for name in self.files for at, mark in enumerate(name) if mark == "/"}
        if path in self.refused or path not in {"", *folders, *self.files}:
            return 403 if path in self.refused else 404, {}, b""
        if request.command == "GET":
            return self.files[path].encode()
        inside = [name for name in (*folders, *self.files) if name.rpartition("/")[0] == path]
        entries = map(self._entry, [path, *inside] if request.headers["Depth"] != "0" else [path])
        return 207, {}, f'<multistatus xmlns="DAV:">{"".join(entries)}</multistatus>'.encode()

    def _entry(self, path):
        facts = "<resourcetype><collection/></resourcetype>"
        if path in self.files:
            facts = f"<getcontentlength>{self.stated_size or len(self.files[path].encode())}</getcontentlength>"
        facts += "<getlastmodified>Sun, 01 Feb 2026 08:00:00 GMT</getlastmodified>"
        found = f"<propstat><prop>{facts}</prop><status>HTTP/1.1 200 OK</status></propstat>"
        return f"<response><href>/{quote(path)}</href>{found}</response>"


class Wiki:
    """The space ENG. Routes, fields and paging follow Atlassian's descriptions of the Cloud API, versions 1 and 2."""

    def __init__(self, page_size=1):
        self.page_size = page_size
        self.pages, self.folders, self.attachments = {}, {}, {}
        self.restrictions = {}
        """By content id. A name that is in `groups` is a group's, and any other an account's id."""
        self.viewers, self.groups = ["staff"], {"staff": []}
        self.unindexed = set()
        """Pages that a search does not find yet."""
        self.broken = []
        """Patterns of the requests to refuse."""
        self.media = ""
        self.accounts = {}
        """What is shown of each, by id."""
        self.licensed = []
        """The groups that may use the site."""
        self.other_spaces = {}
        """The pages of each, by key."""

    def put(self, id_, title, body="<p>Text</p>", parent=None):
        before = self.pages.get(id_, {"body": None, "version": {"number": 0}})
        body = {"storage": {"value": body, "representation": "storage"}}
        number = before["version"]["number"] + (before["body"] != body)
        self.pages[id_] = self._content(id_, title, number) | self._place(parent) | {"body": body}
        self.pages[id_] |= {"spaceId": "7", "status": "current"}

    def put_folder(self, id_, parent):
        self.folders[id_] = {"id": id_, "type": "folder", **self._place(parent)}

    def attach(self, id_, title, page):
        self.attachments[id_] = self._content(id_, title, 1) | {"pageId": page, "fileSize": 9}

    def __call__(self, request):
        if any(re.search(pattern, request.path) for pattern in self.broken):
            return 403, {}, b""
        query = request.query
        match request.route.removeprefix("/wiki/").split("/"):
            case ["api", "v2", "spaces"]:
                spaces = [{"id": "7", "key": "ENG"}, *({"id": key, "key": key} for key in self.other_spaces)]
                return self._cursored(request, [each for each in spaces if each["key"] in query["keys"].split(",")])
            case ["api", "v2", "spaces", key, "pages"] if key in self.other_spaces:
                return self._cursored(request, [self._content(id_, id_, 1) for id_ in self.other_spaces[key]])
            case ["api", "v2", "spaces", "7", "pages"]:
                pages = [page | {"body": {}} for page in self.pages.values()]
                if query["sort"] == "-modified-date":
                    pages.sort(key=lambda page: page["version"]["createdAt"], reverse=True)
                return self._cursored(request, pages)
            case ["api", "v2", "spaces", _, "permissions"]:
                grants = [("read", name) for name in self.viewers] + [("export", "intern")]
                return self._cursored(request, [self._grant(*grant) for grant in grants])
            case ["api", "v2", "attachments"]:
                return self._cursored(request, [*self.attachments.values()])
            case ["api", "v2", "pages", id_] if id_ in self.pages:
                return self.pages[id_] | ({} if query.get("body-format") == "storage" else {"body": {}})
            case ["api", "v2", "folders", id_] if id_ in self.folders:
                return self.folders[id_]
            case ["rest", "api", "content", "search"]:
                ids = [id_ for id_ in self.pages if id_ not in self.unindexed]
                return self._cursored(
                    request, [{"id": id_, "restrictions": {"read": self._read(id_, 0)}} for id_ in ids]
                )
            case ["rest", "api", "content", id_, "restriction", "byOperation", "read"]:
                return self._read(id_, int(query["start"]))
            case ["rest", "api", "content", _, "child", "attachment", id_, "download"]:
                return 302, {"Location": f"{self.media}/file/{id_}?token=signed"}, b""
            case ["", "file", id_]:
                return f"Text of {id_}".encode()
            case ["rest", "api", "user"] if query["accountId"] in self.accounts:
                return {"accountId": query["accountId"], **self.accounts[query["accountId"]]}
            case ["rest", "api", "group"]:
                names = self.licensed if query["accessType"] == "user" else []
                return self._array([{"id": f"id-{name}", "name": name} for name in names], int(query["start"]))
            case ["rest", "api", "group", "by-id"]:
                return {"type": "group", "id": query["id"], "name": query["id"].removeprefix("id-")}
            case ["rest", "api", "group", id_, "membersByGroupId"]:
                members = [{"accountId": name} for name in self.groups[id_.removeprefix("id-")]]
                return self._array(members, int(query["start"]))
        return 404, {}, b""

    def _content(self, id_, title, number):
        version = {"number": number, "createdAt": f"2026-02-{number:02}T10:00:00.000Z"}
        return {"id": id_, "title": title, "version": version, "_links": {"webui": f"/spaces/ENG/pages/{id_}"}}

    def _place(self, parent):
        return {"parentId": parent, "parentType": parent and ("folder" if parent in self.folders else "page")}

    def _grant(self, key, name):
        principal = {"type": "group", "id": f"id-{name}"} if name in self.groups else {"type": "user", "id": name}
        principal = {"type": "access-class", "id": name} if name.isupper() else principal
        return {"principal": principal, "operation": {"key": key, "targetType": "space"}}

    def _read(self, id_, start):
        names = self.restrictions.get(id_, [])
        users = [{"type": "known", "accountId": name} for name in names if name not in self.groups]
        groups = [{"type": "group", "id": f"id-{name}", "name": name} for name in names if name in self.groups]
        return {
            "operation": "read",
            "restrictions": {"user": self._array(users, start), "group": self._array(groups, start)},
        }

    def _array(self, entries, start):
        limit = self.page_size + 1
        return {
            "results": entries[start : start + limit],
            "start": start,
            "limit": limit,
            "size": len(entries[start : start + limit]),
        }

    def _cursored(self, request, entries):
        start = int(request.query.get("cursor", 0))
        end, route = start + self.page_size, request.route.replace("/wiki/rest", "/rest")
        links = {"next": f"{route}?{urlencode(request.query | {'cursor': end})}"} if end < len(entries) else {}
        return {"results": entries[start:end], "_links": links}
