// Each documented way to name the certificates that an outgoing connection trusts. Mail is in alert_channels.test.mjs.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import tls from 'node:tls';
import { Alerts } from '../lib/alerts.mjs';
import { makeCertificate } from '../lib/certificate.mjs';
import { Cluster, databaseOf } from '../lib/clickhouse.mjs';
import { pintail, succeed } from '../lib/commands.mjs';
import { defer, tempDir } from '../lib/process.mjs';
import { webhookReceiver } from '../lib/receivers.mjs';
import { flagArguments, Server } from '../lib/server.mjs';

const VARIABLES = ['CURL_CA_BUNDLE', 'SSL_CERT_FILE'];
const NO_VARIABLES = { CURL_CA_BUNDLE: '', SSL_CERT_FILE: '', no_proxy: '*' };

/** Puts TLS, with a certificate of its own, before a URL on loopback. Resolves to the new URL and the certificate's file. */
async function behindTls(t, plainUrl) {
  const { cert, key, ca } = await makeCertificate(t);
  const url = new URL(plainUrl);
  const { port } = url;
  const listener = tls.createServer({ cert: ca, key: fs.readFileSync(key) }, (outer) => {
    const inner = net.connect(port, '127.0.0.1');
    for (const [from, to] of [[outer, inner], [inner, outer]]) from.on('error', () => to.destroy()).pipe(to);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => listener.close());
  return { cert, url: Object.assign(url, { protocol: 'https', port: listener.address().port }).href };
}

test('a command trusts the certificate that a variable names', async (t) => {
  const secure = await behindTls(t, (await Server.start(t)).url);
  const { code, stderr } = await pintail(secure, ['logs'], NO_VARIABLES);
  assert.equal(code, 1);
  assert.match(stderr, /certificate/);
  for (const name of VARIABLES) await succeed(secure, ['logs'], { ...NO_VARIABLES, [name]: secure.cert });
  await succeed(secure, ['logs'], { ...NO_VARIABLES, CURL_CA_BUNDLE: secure.cert, SSL_CERT_FILE: (await makeCertificate(t)).cert });
});

test('a webhook trusts the certificate in SSL_CERT_FILE', async (t) => {
  const receiver = await webhookReceiver(t);
  const { cert, url } = await behindTls(t, receiver.channel.url);
  for (const [env, delivered] of [[{}, 0], [{ SSL_CERT_FILE: cert }, 1]]) {
    const alerts = await Alerts.start(t, {}, { env: { ...NO_VARIABLES, ...env } });
    const { body } = await alerts.request('POST', '/channels/test', { name: 'x', ...receiver.channel, url });
    assert.equal(receiver.messages.length, delivered, String(body));
    assert.equal(/certificate/.test(body), !delivered, String(body));
  }
});

test('a follower trusts the certificate that a variable names', async (t) => {
  const shared = { ...(await Cluster.shared()).flags(t, databaseOf(tempDir(t))), 'cluster-secret': 'the-secret-of-this-cluster' };
  const { cert, url } = await behindTls(t, (await Server.start(t, shared)).url);
  const flags = { ...shared, primary: url };
  const own = { data: tempDir(t), listen: '127.0.0.1:0', 'grpc-listen': 'off' };
  const { code, stderr } = await pintail(null, ['serve', ...flagArguments({ ...own, ...flags })], NO_VARIABLES);
  assert.equal(code, 1);
  assert.match(stderr, /--primary.*certificate/);
  for (const name of VARIABLES) await Server.start(t, flags, { env: { ...NO_VARIABLES, [name]: cert } });
});

test('ClickHouse is trusted by --clickhouse-ca, or else by SSL_CERT_FILE', async (t) => {
  const cluster = await Cluster.shared();
  const { cert, url } = await behindTls(t, cluster.urls[0]);
  const flags = { ...cluster.flags(t, databaseOf(tempDir(t))), 'clickhouse-url': url, 'clickhouse-cluster': undefined };
  const server = await Server.start(t, flags, { env: { SSL_CERT_FILE: cert } });
  server.env = { SSL_CERT_FILE: (await makeCertificate(t)).cert };
  await server.restart({ 'clickhouse-ca': cert });
});
