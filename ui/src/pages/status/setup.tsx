// How to send data: the first page of a new project, and a page of its own later.
import './status.css';
import { useApi } from '../../api/hooks';
import { currentProject, DEFAULT_PROJECT, may, session } from '../../api/session';
import type { Status } from '../../api/types';
import { Segmented } from '../../components/form';
import { Card, Page } from '../../components/layout';
import { Notice } from '../../components/states';
import { Code } from '../../components/text';
import { BASE, choiceParam, href, setParams } from '../../lib/router';
import { recipeFor, SENDERS, TOKEN } from './recipes';
import { RefusalTable } from './refusals';

function Recipes({ grpcPort }: { grpcPort?: number | null }) {
  const sender = choiceParam('sender', SENDERS);
  const needsToken = session.get().auth === 'required' || currentProject() !== DEFAULT_PROJECT;
  return (
    <Card>
      <div class="stack">
        <div>
          <Segmented
            label="Sender"
            value={sender}
            options={SENDERS}
            onChange={(chosen) => setParams({ sender: chosen }, { replace: true })}
          />
        </div>
        {recipeFor(sender, location.origin + BASE, needsToken).flatMap(({ text, code }) => [
          <p key={text}>{text}</p>,
          <Code key={code}>{code}</Code>,
        ])}
        {grpcPort && <p class="muted">OTLP over gRPC works too, on the server's port {grpcPort}.</p>}
        {needsToken && (
          <Notice>
            In place of <code>{TOKEN}</code>, put an ingest token of this project.{' '}
            {may('admin') ? <a href={href('/settings/ingest-tokens')}>Make one</a> : 'Ask an admin for one'}.
          </Notice>
        )}
      </div>
    </Card>
  );
}

export const Welcome = ({ status: { refusals, grpc_port: grpcPort } }: { status: Status }) => (
  <Page title="Welcome">
    <div class="setup stack">
      <div class="setup-intro">
        <h2>Send your first telemetry</h2>
        <p class="muted">Pintail takes traces, logs and metrics from any OpenTelemetry SDK or Collector.</p>
        <p class="row centered accent" role="status">
          <span class="spinner" /> Waiting for data. This page changes when it arrives.
        </p>
      </div>
      {refusals.length > 0 && (
        <Card title="Something arrived, and was refused" flush>
          <RefusalTable refusals={refusals} />
        </Card>
      )}
      <Recipes grpcPort={grpcPort} />
    </div>
  </Page>
);

export function SetupPage() {
  const status = useApi('status');
  return (
    <Page title="Send data" parent={{ title: 'Status', href: href('/status') }}>
      <div class="setup">
        <Recipes grpcPort={status.data?.grpc_port} />
      </div>
    </Page>
  );
}
