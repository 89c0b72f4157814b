import { useRef, useState } from 'preact/hooks';
import { useAction, useApi } from '../../api/hooks';
import { may } from '../../api/session';
import { Button } from '../../components/button';
import { Card, Page } from '../../components/layout';
import { Empty, ErrorNotice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age } from '../../components/text';
import { navigate } from '../../lib/router';
import { NameDialog } from './dialogs';
import { createDashboard, dashboardHref, type ListReply } from './saved';

/** Far above what the server keeps, and low enough to read whole. */
const FILE_MAX_BYTES = 4 * 1024 * 1024;

const COLUMNS: Column<ListReply['dashboards'][number]>[] = [
  {
    title: 'Name',
    grow: true,
    sort: { key: 'name', value: (row) => row.name },
    cell: (row) => (
      <>
        <strong>{row.name}</strong> <span class="muted">{row.description}</span>
      </>
    ),
  },
  { title: 'Panels', numeric: true, cell: (row) => row.panels },
  {
    title: 'Changed',
    numeric: true,
    sort: { key: 'updated', value: (row) => Date.parse(row.updated) },
    cell: (row) => <Age time={row.updated} />,
  },
];

const createAndOpen = async (definition: unknown) => navigate(dashboardHref((await createDashboard(definition)).id));

async function importFile(file: File) {
  try {
    if (file.size > FILE_MAX_BYTES) throw new Error('it is too large to be a dashboard');
    await createAndOpen(JSON.parse(await file.text()));
  } catch (cause) {
    throw new Error(
      `"${file.name}" was not imported: ${cause instanceof SyntaxError ? 'it is not JSON: ' : ''}${(cause as Error).message}`,
      { cause },
    );
  }
}

export function DashboardsPage() {
  const list = useApi('dashboards');
  const [isCreating, setCreating] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const load = useAction((_signal, file: File) => importFile(file));
  const onPicked = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    if (input.files?.[0]) void load.run(input.files[0]);
    // Otherwise the same file, once mended, could not be picked again.
    input.value = '';
  };
  const actions = (
    <>
      <input ref={picker} type="file" accept=".json,application/json" hidden onChange={onPicked} />
      <Button icon="upload" pending={load.pending} onClick={() => picker.current?.click()}>
        Import
      </Button>
      <Button variant="primary" icon="plus" onClick={() => setCreating(true)}>
        New
      </Button>
    </>
  );
  const nothing = (
    <Empty icon="dashboards" title="No dashboards yet" height={260}>
      <p>Start one here, or add any chart of the Metrics page to one.</p>
    </Empty>
  );
  return (
    <Page title="Dashboards" actions={may('editor') && actions}>
      <ErrorNotice error={load.error} />
      <Card flush>
        <View of={list} height={260} empty={({ dashboards }) => dashboards.length === 0 && nothing}>
          {({ dashboards }) => (
            <Table
              label="Dashboards"
              columns={COLUMNS}
              rows={dashboards}
              rowHref={({ id }) => dashboardHref(id)}
              defaultSort="name"
            />
          )}
        </View>
      </Card>
      {isCreating && (
        <NameDialog
          title="New dashboard"
          initial={{ name: '' }}
          onSave={(names) => createAndOpen({ version: 1, ...names, panels: [] })}
          onClose={() => setCreating(false)}
        />
      )}
    </Page>
  );
}
