import { usePages } from '../../api/lists';
import type { Issue } from '../../api/types';
import { Sparkline } from '../../components/chart';
import { FilterBox } from '../../components/filter_box';
import { Segmented } from '../../components/form';
import { Card, Page } from '../../components/layout';
import { Empty, More, View } from '../../components/states';
import { listProbe, type Probe, type Suggestion, Suggestions } from '../../components/suggestions';
import { type Column, sortParams, Table } from '../../components/table';
import { Age } from '../../components/text';
import { GREY, RED } from '../../lib/colors';
import { issueHref } from '../../lib/links';
import { rangeParams, stepOfRange } from '../../lib/range';
import { choiceParam, param, setParams } from '../../lib/router';
import { COUNT_COLUMN, firstSeen, ISSUE_COLUMN, StateButtons } from './parts';

const SPARKLINE_BUCKETS = 30;
const DEFAULT_SORT = '-count';
const STATES = { open: 'open,regressed', regressed: 'regressed', resolved: 'resolved', ignored: 'ignored', all: '' };
const OPTIONS = [
  ['open', 'Open'],
  ['regressed', 'Regressed'],
  ['resolved', 'Resolved'],
  ['ignored', 'Ignored'],
  ['all', 'All'],
] as const;

const IN_EVERY_STATE: Suggestion = { title: 'Show issues in every state', changes: { state: 'all' } };

export function IssuesPage() {
  const state = choiceParam('state', ['open', 'regressed', 'resolved', 'ignored', 'all']);
  const step = stepOfRange(SPARKLINE_BUCKETS);
  const { sort } = sortParams(DEFAULT_SORT);
  const params = {
    ...rangeParams(),
    q: param('q'),
    state: STATES[state],
    // That column is of all that is retained, and not of the range.
    sort: sort === 'first_seen' ? 'first_seen_ever' : sort,
    include: 'chart,new',
    step,
  };
  const list = usePages('issues', 'issues', params);
  const sparkline = (issue: Issue) => (
    <Sparkline
      points={issue.points ?? []}
      step={parseInt(step)}
      color={issue.state === 'resolved' || issue.state === 'ignored' ? GREY : RED}
    />
  );
  const columns: Column<Issue>[] = [
    ISSUE_COLUMN,
    { title: '', optional: true, cell: sparkline },
    { ...COUNT_COLUMN, sort: { key: 'count', order: 'descending only' } },
    {
      title: 'First seen',
      numeric: true,
      optional: true,
      sort: { key: 'first_seen', order: 'descending only' },
      cell: (issue) => <Age time={firstSeen(issue)} />,
    },
    {
      title: 'Last seen',
      numeric: true,
      sort: { key: 'last_seen', order: 'descending only' },
      cell: (issue) => <Age time={issue.last_seen} />,
    },
    {
      title: '',
      numeric: true,
      optional: true,
      cell: (issue) => <StateButtons issue={issue} compact onChanged={list.reload} />,
    },
  ];
  const probe: Probe = (asked, signal) =>
    listProbe('issues')({ ...asked, state: asked.state === 'all' ? STATES.all : STATES[state] }, signal);
  const nothing = (
    <Empty
      icon="check"
      title={`No ${state === 'all' ? '' : `${state} `}issues ${param('q') ? 'match this filter' : 'in this range'}`}
      height={260}
    >
      <p>An issue is a group of exceptions, from spans and from logs.</p>
      <Suggestions source="issues" probe={probe} others={state === 'all' ? [] : [IN_EVERY_STATE]} />
    </Empty>
  );
  return (
    <Page title="Issues" timed>
      <div class="row">
        <FilterBox source="issues" placeholder="Filter: timeout service:checkout customer.id:42" />
        <Segmented
          label="State"
          value={state}
          options={OPTIONS}
          onChange={(chosen) => setParams({ state: chosen === 'open' ? null : chosen })}
        />
      </div>
      <Card flush>
        <View of={list} height={260} empty={(issues) => issues.length === 0 && nothing}>
          {(issues) => (
            <Table
              label="Issues"
              columns={columns}
              rows={issues}
              rowKey={({ id }) => id}
              rowHref={({ id }) => issueHref(id)}
              defaultSort={DEFAULT_SORT}
            />
          )}
        </View>
        <More of={list} />
      </Card>
    </Page>
  );
}
