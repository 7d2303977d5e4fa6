// Uses Elastic's client through the proxy, and prints what it found: node client.js URL INDEX
import { Client } from "@elastic/elasticsearch";

const [node, index] = process.argv.slice(2);
const client = new Client({ node, compression: true });
const query = { match: { body: "sofa" } };
const ids = (response) => response.hits.hits.map((hit) => hit._id).sort();

const loaded = await client.helpers.bulk({
  datasource: ["green sofa", "green couch", "green lamp"].map((body, id) => ({ id, body })),
  onDocument: ({ id }) => ({ index: { _index: index, _id: String(id) } }),
  refreshOnCompletion: index,
});
const scrolled = [];
for await (const document of client.helpers.scrollDocuments({ index, query })) scrolled.push(document.body);
const sniffed = await client.nodes.info({ node_id: "_all", metric: "http" });

console.log(
  JSON.stringify({
    loaded: loaded.successful,
    exists: await client.indices.exists({ index }),
    search: ids(await client.search({ index, query })),
    off: ids(await client.search({ index, query, ext: { expander: { mode: "off" } } })),
    count: (await client.count({ index, query })).count,
    msearch: (await client.msearch({ index, searches: [{}, { query }] })).responses.map(ids),
    scrolled,
    sniffed: [...new Set(client.connectionPool.nodesToHost(sniffed.nodes, "http:").map(({ url }) => url.origin))],
  }),
);
await client.close();
