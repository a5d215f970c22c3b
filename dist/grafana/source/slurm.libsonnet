local g = import 'grafana.libsonnet';
local s = import 'shared.libsonnet';

local hosts = 'instance=~"$instance"';
local collectors = 'collector=~"nodes|queue|scheduler|slurmdbd"';
// From 25.11, slurmctld serves some of the same names itself.
local from(collector) = function(metric, matchers='') s.fresh(
  'slurm_%s{%s%s} and on (job, instance) hpc_textfile_collect_success{collector="%s"}' % [metric, hosts, if matchers == '' then '' else ', ' + matchers, collector],
  collector,
);
local nodes = from('nodes');
local queue = from('queue');
local scheduler = from('scheduler');
local dbd = from('slurmdbd');
// sdiag is asked once a minute, which a shorter window would show as spikes.
local rate(metric) = s.fresh('rate(slurm_%s{%s}[5m])' % [metric, hosts], 'scheduler');
// slurmdbd is asked only every 5 minutes.
local dbdRate(metric) = s.fresh('rate(slurm_dbd_%s{%s}[15m])' % [metric, hosts], 'slurmdbd');
local dbdTime(metric, label) = [['{{%s}}' % label, 'topk(10, sum by (%s) %s) / 1e6' % [label, dbdRate(metric)]]];

g.dashboard(
  'slurm',
  'Nodes, GPUs, the queue and the scheduler. Choose one host if several report the same cluster.',
  [g.variable('instance', 'Host', 'hpc_textfile_collect_success{%s}' % collectors) + g.allByDefault + { allValue: '.*' }],
  [
    g.row('Now', [[
      g.stat('Nodes', 'All nodes that Slurm lists.', 'sum' + nodes('nodes_status')),
      g.stat('Down', 'Nodes that are down, have failed or do not respond.', 'sum' + nodes('nodes_status', 'status="down"'), isAlarm=true),
      g.stat('Drained', 'Nodes that are drained or draining.', 'sum' + nodes('nodes_status', 'status="drain"'), isAlarm=true),
      g.stat('CPUs allocated', 'As a share of all CPUs.', 'sum%s / sum%s' % [nodes('cpus_alloc'), nodes('cpus_total')], 'percentunit'),
      g.stat('GPUs allocated', 'As a share of all GPUs.', 'sum%s / (sum%s > 0)' % [nodes('gpus_alloc'), nodes('gpus_total')], 'percentunit'),
      g.stat('Pending jobs', 'Each task of an array is one job.', 'sum' + queue('queue_pending')),
    ] + s.collectorStats(hosts + ', ' + collectors)]),
    g.row('Nodes and GPUs', [
      [
        g.table(
          'Free GPUs',
          'GPUs that no job uses, on nodes that take jobs. Partitions overlap, so the rows do not add up.',
          'sum by (partition, type) ' + nodes('partition_gpus_by_type', 'status="available"'),
          ['partition', 'type'],
          'free',
        ),
        g.table('Free CPUs', 'CPUs that a job could be given now. Partitions overlap.', 'sum by (partition) ' + nodes('partition_cpus_available'), ['partition'], 'free'),
        g.table('Down and drained nodes', 'With the reason that sinfo -R gives.', nodes('node_down') + ' == 1', ['node', 'reason']),
      ],
      [
        g.table(
          'Drained or down in this time range',
          'When each reason was first seen, also for nodes that are back in service. After a gap of 15 minutes in the data, older drains are listed too.',
          |||
            1000 * min by (node, reason) (min_over_time((
            time() * (%(down)s == 1 unless max_over_time(%(down)s[15m] offset 1m) == 1))[$__range:1m]))
          ||| % { down: 'slurm_node_down{%s, reason!=""}' % hosts },
          ['node', 'reason'],
          'since',
          'dateTimeAsIso',
        ),
      ],
      [
        g.graph('Nodes by status', 'Each node counts once.', [['{{status}}', 'sum by (status) ' + nodes('nodes_status')]], isStacked=true),
        g.graph('CPUs', 'Each CPU counts once.', [
          ['allocated', 'sum' + nodes('cpus_alloc')],
          ['idle', 'sum' + nodes('cpus_idle')],
          ['on down or drained nodes', 'sum' + nodes('cpus_other')],
        ], isStacked=true),
        g.graph('GPUs', 'Each GPU counts once. A shared one has some of its shards in use.', [['{{type}} {{status}}', 'sum by (type, status) ' + nodes('gpus_by_type')]], isStacked=true),
      ],
    ]),
    g.row('Why jobs wait', [
      [
        g.table('Reasons', 'A job that names several partitions counts in each.', 'sum by (partition, reason) %s > 0' % queue('partition_jobs_pending_reason'), ['partition', 'reason'], 'jobs'),
        g.table(
          'Longest wait',
          'Jobs that are held, or can never start as they were submitted, are left out.',
          'time() - min by (partition) ' + queue('partition_jobs_oldest_eligible_timestamp_seconds'),
          ['partition'],
          'wait',
          's',
        ),
        g.table('GPUs asked for', 'By pending jobs. It needs gres/gpu in AccountingStorageTRES.', 'sum by (partition) %s > 0' % queue('partition_gpus_pending'), ['partition'], 'GPUs'),
      ],
      [
        g.graph('Pending jobs by reason', 'Each job counts once.', [['{{reason}}', 'sum by (reason) ' + queue('queue_pending_reason')]], isStacked=true),
        g.graph('Jobs by partition', 'Running and pending jobs.', [
          ['{{partition}} running', 'sum by (partition) ' + queue('partition_jobs_running')],
          ['{{partition}} pending', 'sum by (partition) ' + queue('partition_jobs_pending')],
        ]),
      ],
    ]),
    g.row('Scheduler', [
      [
        g.graph('Cycle time', 'How long the last cycle of each scheduler took.', [
          ['main', scheduler('scheduler_last_cycle_seconds')],
          ['backfill', scheduler('scheduler_backfill_last_cycle_seconds')],
        ], 's'),
        g.graph('Backfill depth', 'Jobs that the last cycle did not look at cannot be backfilled.', [
          ['in its queue', scheduler('scheduler_backfill_last_queue_length')],
          ['looked at', scheduler('scheduler_backfill_last_depth_cycle')],
        ]),
        g.graph('Jobs a minute', 'Failed jobs are those that Slurm or a node failed.', [
          [event, '60 * ' + rate('scheduler_jobs_%s_total' % event)]
          for event in ['submitted', 'started', 'completed', 'failed']
        ]),
      ],
      [
        g.graph('Backlog of slurmctld', 'A growing queue for slurmdbd means that accounting is not being stored.', [
          ['threads', scheduler('scheduler_threads')],
          ['outgoing messages', scheduler('scheduler_agent_queue_size')],
          ['messages for slurmdbd', scheduler('scheduler_dbd_queue_size')],
        ]),
        g.graph("slurmctld's time, by call", 'Seconds spent in each second.', [['{{operation}}', 'topk(10, %s) / 1e6' % rate('rpc_stats_total_time')]]),
      ],
      [
        g.graph('Why cycles end', 'Cycles a minute. One that ends before the end of the job queue leaves jobs untried. It needs Slurm 23.11.', [
          ['{{scheduler}} {{reason}}', '60 * ' + rate('scheduler_cycle_exits_total')],
        ]),
        g.graph('Pending RPCs', 'Messages that slurmctld has yet to send, as to nodes that do not answer. It is empty while none waits.', [
          ['{{operation}}', scheduler('rpc_pending')],
        ], isStacked=true),
      ],
    ]),
    g.row('slurmdbd', [
      [
        g.table(
          'Rollups, time since the last',
          'The last attempt, whether or not it succeeded. For a cluster, the end of the period that was rolled up.',
          'time() - ' + dbd('dbd_rollup_last_run_timestamp_seconds', 'scope!="user"'),
          ['scope', 'cluster', 'exported_cluster', 'period'],
          'age',
          's',
        ),
        g.graph('Rollup duration', 'How long the last rollup of each kind took.', [['{{scope}} {{cluster}} {{exported_cluster}} {{period}}', dbd('dbd_rollup_last_duration_seconds')]], 's'),
      ],
      [
        g.graph("slurmdbd's time, by user", 'Seconds spent in each second.', dbdTime('user_rpc_stats_total_time', 'user')),
        g.graph("slurmdbd's time, by call", 'Seconds spent in each second.', dbdTime('rpc_stats_total_time', 'operation')),
      ],
    ], isFolded=true),
  ],
  range='24h',
)
