"""The explorer: one front end in `static/`, carried by `widget` in Jupyter and by `server` as a page.

The page is built from the `opening`, whose words are in lessons.toml. It sends `messages` to a `session`,
where each `worker` process answers `questions` about the `settings`. The tabs are answered in `drawings`,
`comparisons`, `bottleneck` and `statements`, and what is saved or opened in `files`.
"""
