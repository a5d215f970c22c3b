// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * Test-only kernel module for the QEMU guest: InfiniBand adapters with QP0 and QP1 and
 * nothing else, so that the real ib_core and ib_umad carry management datagrams. Each open
 * /dev/simhca is one adapter, and the process that holds it (relay.c) is its firmware and cable.
 */
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include "simhca.h"

static ulong adapters, queries, datagrams;
module_param(adapters, ulong, 0444);	/* changes when one has come or gone completely */
module_param(queries, ulong, 0644);	/* driver calls for sysfs: counters, port state, P_Keys */
module_param(datagrams, ulong, 0644);	/* datagrams from users, with the kernel's retries */

struct sim_pd { struct ib_pd ib; };
struct sim_ah { struct ib_ah ib; struct rdma_ah_attr attr; };
struct sim_cq { struct ib_cq ib; DECLARE_KFIFO(done, struct ib_wc, 2048); };
struct sim_buffer { struct ib_cqe *cqe; u8 *bytes; };
struct sim_qp { struct ib_qp ib; DECLARE_KFIFO(buffers, struct sim_buffer, 1024); };

struct sim {
	struct ib_device ib;
	struct sim_adapter is;
	struct work_struct plug;
	bool registered, gone;
	struct sim_qp *qps[SIM_PORTS][2];
	wait_queue_head_t wait;
	spinlock_t lock;	/* the queues, and answer */
	DECLARE_KFIFO(requests, struct sim_frame, 256);
	struct mutex calling;	/* one driver call at a time */
	u32 calls;
	struct sim_frame answer;
};

#define SIM(device) container_of(device, struct sim, ib)
#define OURS(kind, pointer) container_of(pointer, struct sim_##kind, ib)

/* A full queue loses the request, as a wire may. */
static void to_relay(struct sim *s, const struct sim_frame *f)
{
	scoped_guard(spinlock_irqsave, &s->lock)
		kfifo_put(&s->requests, *f);
	wake_up_all(&s->wait);
}

static void finish(struct ib_cq *cq, const struct ib_wc *wc)
{
	scoped_guard(spinlock_irqsave, &SIM(cq->device)->lock)
		kfifo_put(&OURS(cq, cq)->done, *wc);
	cq->comp_handler(cq, cq->cq_context);
}

/* Like a firmware command: the wait cannot be interrupted. */
static bool call(struct sim *s, u32 port, bool for_sysfs, const void *in, void *out)
{
	struct sim_frame f = { .port = port, .for_sysfs = for_sysfs };

	guard(mutex)(&s->calling);
	++*(for_sysfs ? &queries : &datagrams);
	f.call = ++s->calls;
	memcpy(f.mad, in, sizeof(f.mad));
	to_relay(s, &f);
	wait_event_timeout(s->wait, s->gone || s->answer.call == f.call, 60 * HZ);
	guard(spinlock_irqsave)(&s->lock);
	if (s->answer.call != f.call || s->answer.failed)
		return false;
	memcpy(out, s->answer.mad, sizeof(f.mad));
	return true;
}

/* ib_core brings sysfs reads (no wc), directed routes of no hops, and every reply. */
static int sim_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		   size_t *size, u16 *pkey)
{
	if (in->mad_hdr.method & IB_MGMT_METHOD_RESP)
		return IB_MAD_RESULT_SUCCESS;
	if (!call(SIM(ib), port, !wc, in, out))
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int sim_port(struct ib_device *ib, u32 port, struct ib_port_attr *a)
{
	struct ib_smp smp = {
		.base_version = 1, .class_version = 1, .method = IB_MGMT_METHOD_GET,
		.mgmt_class = IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
		.attr_id = IB_SMP_ATTR_PORT_INFO, .attr_mod = cpu_to_be32(port),
		.dr_slid = IB_LID_PERMISSIVE, .dr_dlid = IB_LID_PERMISSIVE,
	};
	const u8 *info = smp.data;

	if (!call(SIM(ib), port, true, &smp, &smp))
		return -EIO;
	a->lid = info[16] << 8 | info[17];
	a->sm_lid = info[18] << 8 | info[19];
	a->port_cap_flags = be32_to_cpup((__be32 *)(info + 20));
	a->active_width = info[31];
	a->state = info[32] & 15;
	a->phys_state = info[33] >> 4;
	/* The extended speeds 1, 2, 4 and 8 are FDR, EDR, HDR and NDR. */
	a->active_speed = info[62] >> 4 ? IB_SPEED_FDR * (info[62] >> 4) : info[35] >> 4;
	if (info[56] & 0x20)
		a->active_speed = IB_SPEED_XDR;
	a->gid_tbl_len = 1;
	a->pkey_tbl_len = SIM_PKEYS;
	return 0;
}

static int sim_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *m)
{
	m->gid_tbl_len = 1;
	m->pkey_tbl_len = SIM_PKEYS;
	m->max_mad_size = IB_MGMT_MAD_SIZE;
	m->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	if (SIM(ib)->is.no_qp0)
		m->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
	if (SIM(ib)->is.grh_required)
		m->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	return 0;
}

static int sim_device(struct ib_device *ib, struct ib_device_attr *a, struct ib_udata *u)
{
	a->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	a->sys_image_guid = ib->node_guid;
	return 0;
}

static int sim_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = cpu_to_be64(be64_to_cpu(ib->node_guid) + port);
	return 0;
}

static int sim_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	queries++;
	*pkey = index < SIM_PKEYS ? SIM(ib)->is.pkeys[index] : 0;
	return 0;
}

static int sim_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *a, struct ib_udata *u)
{
	OURS(ah, ah)->attr = *a->ah_attr;
	return 0;
}

static int sim_query_ah(struct ib_ah *ah, struct rdma_ah_attr *a)
{
	*a = OURS(ah, ah)->attr;
	return 0;
}

static int sim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *a,
			 struct uverbs_attr_bundle *u)
{
	INIT_KFIFO(OURS(cq, cq)->done);
	return 0;
}

static int sim_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	guard(spinlock_irqsave)(&SIM(cq->device)->lock);
	return kfifo_out(&OURS(cq, cq)->done, wc, count);
}

static int sim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *a, struct ib_udata *u)
{
	if (a->qp_type != IB_QPT_SMI && a->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	qp->qp_num = a->qp_type == IB_QPT_GSI;
	INIT_KFIFO(OURS(qp, qp)->buffers);
	SIM(qp->device)->qps[a->port_num - 1][qp->qp_num] = OURS(qp, qp);
	return 0;
}

static int sim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct sim_buffer b = { wr->wr_cqe, ib_virt_dma_to_ptr(wr->sg_list->addr) };

	guard(spinlock_irqsave)(&SIM(qp->device)->lock);
	return kfifo_put(&OURS(qp, qp)->buffers, b) ? 0 : -ENOMEM;
}

/* ib_core posts one request at a time, in pieces that add up to 256 bytes. */
static int sim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	struct ib_wc wc = { .wr_cqe = wr->wr_cqe, .opcode = IB_WC_SEND, .qp = qp };
	struct sim_frame f = {
		.lid = rdma_ah_get_dlid(&OURS(ah, ud_wr(wr)->ah)->attr),
		.pkey_index = ud_wr(wr)->pkey_index, .port = qp->port, .qp = qp->qp_num,
	};

	for (int i = 0, at = 0; i < wr->num_sge; at += wr->sg_list[i++].length)
		memcpy(f.mad + at, ib_virt_dma_to_ptr(wr->sg_list[i].addr), wr->sg_list[i].length);
	datagrams++;
	finish(qp->send_cq, &wc);
	/* Nobody listens on another queue pair. */
	if (ud_wr(wr)->remote_qpn == qp->qp_num)
		to_relay(SIM(qp->device), &f);
	return 0;
}

static void receive(struct sim *s, struct sim_qp *qp, const struct sim_frame *f)
{
	struct ib_wc wc = {
		.opcode = IB_WC_RECV, .qp = &qp->ib, .src_qp = f->qp, .slid = f->lid,
		.pkey_index = f->pkey_index, .port_num = f->port,
		.byte_len = sizeof(struct ib_grh) + sizeof(f->mad),
	};
	struct sim_buffer b;

	if (!kfifo_out_spinlocked(&qp->buffers, &b, 1, &s->lock))
		return;
	memcpy(b.bytes + sizeof(struct ib_grh), f->mad, sizeof(f->mad));
	wc.wr_cqe = b.cqe;
	finish(qp->ib.recv_cq, &wc);
}

/* ib_core gives queue pairs only to a driver that has all of these. */
static int ok_pd(struct ib_pd *pd, struct ib_udata *u) { return 0; }
static int ok_ah(struct ib_ah *ah, u32 flags) { return 0; }
static int ok_cq(struct ib_cq *cq, struct ib_udata *u) { return 0; }
static int ok_notify(struct ib_cq *cq, enum ib_cq_notify_flags flags) { return 0; }
static int ok_qp(struct ib_qp *qp, struct ib_udata *u) { return 0; }
static int ok_modify(struct ib_qp *qp, struct ib_qp_attr *a, int m, struct ib_udata *u) { return 0; }
static int ok_mr(struct ib_mr *mr, struct ib_udata *u) { return 0; }
static struct ib_mr *no_dma_mr(struct ib_pd *pd, int access) { return ERR_PTR(-EOPNOTSUPP); }
static struct ib_mr *no_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				struct ib_udata *u) { return ERR_PTR(-EOPNOTSUPP); }

/* node_exporter skips all devices if one lacks these files. */
static DEVICE_STRING_ATTR_RO(board_id, 0444, "sim");
static DEVICE_STRING_ATTR_RO(hca_type, 0444, "sim");
static struct attribute *files[] = { &dev_attr_board_id.attr.attr, &dev_attr_hca_type.attr.attr, NULL };
static const struct attribute_group identity = { .attrs = files };

/* With this operation the kernel gives the adapter a verbs device, as a real one has. Nobody opens it. */
static int no_context(struct ib_ucontext *context, struct ib_udata *data) { return -EOPNOTSUPP; }

static const struct ib_device_ops ops = {
	.owner = THIS_MODULE, .device_group = &identity,
	.process_mad = sim_mad, .query_port = sim_port, .get_port_immutable = sim_immutable,
	.query_device = sim_device, .query_gid = sim_gid, .query_pkey = sim_pkey,
	.alloc_ucontext = no_context, .alloc_pd = ok_pd, .dealloc_pd = ok_pd,
	.create_ah = sim_create_ah, .query_ah = sim_query_ah, .destroy_ah = ok_ah,
	.create_cq = sim_create_cq, .poll_cq = sim_poll_cq, .req_notify_cq = ok_notify,
	.destroy_cq = ok_cq,
	.create_qp = sim_create_qp, .modify_qp = ok_modify, .destroy_qp = ok_qp,
	.post_send = sim_post_send, .post_recv = sim_post_recv,
	.get_dma_mr = no_dma_mr, .reg_user_mr = no_user_mr, .dereg_mr = ok_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, sim_pd, ib), INIT_RDMA_OBJ_SIZE(ib_ah, sim_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, sim_cq, ib), INIT_RDMA_OBJ_SIZE(ib_qp, sim_qp, ib),
};

/* Registration makes driver calls, so it cannot run in the relay's write. */
static void plug(struct work_struct *work)
{
	struct sim *s = container_of(work, struct sim, plug);

	s->ib.node_type = RDMA_NODE_IB_CA;
	s->ib.node_guid = s->is.guid;
	s->ib.phys_port_cnt = s->is.ports;
	s->ib.num_comp_vectors = 1;
	ib_set_device_ops(&s->ib, &ops);
	s->registered = !ib_register_device(&s->ib, s->is.name, NULL);
	adapters += s->registered;
}

static int sim_open(struct inode *inode, struct file *file)
{
	struct sim *s = ib_alloc_device(sim, ib);

	if (!s)
		return -ENOMEM;
	INIT_WORK(&s->plug, plug);
	INIT_KFIFO(s->requests);
	init_waitqueue_head(&s->wait);
	spin_lock_init(&s->lock);
	mutex_init(&s->calling);
	file->private_data = s;
	return stream_open(inode, file);
}

static int sim_release(struct inode *inode, struct file *file)
{
	struct sim *s = file->private_data;

	s->gone = true;
	wake_up_all(&s->wait);
	flush_work(&s->plug);
	if (s->registered)
		ib_unregister_device(&s->ib);
	adapters -= s->registered;
	ib_dealloc_device(&s->ib);
	return 0;
}

static ssize_t sim_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	struct sim *s = file->private_data;
	struct sim_frame f;

	if (size != sizeof(f))
		return -EINVAL;
	if (wait_event_interruptible(s->wait, kfifo_out_spinlocked(&s->requests, &f, 1, &s->lock)))
		return -ERESTARTSYS;
	return copy_to_user(to, &f, size) ? -EFAULT : size;
}

static ssize_t sim_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct sim *s = file->private_data;
	struct sim_frame f;

	if (!s->is.ports) {
		if (size != sizeof(s->is) || copy_from_user(&s->is, from, size))
			return -EINVAL;
		s->is.name[sizeof(s->is.name) - 1] = 0;
		s->is.ports = clamp_t(u8, s->is.ports, 1, SIM_PORTS);
		schedule_work(&s->plug);
		return size;
	}
	if (size != sizeof(f) || copy_from_user(&f, from, size) ||
	    f.port < 1 || f.port > s->is.ports || f.qp > 1)
		return -EINVAL;
	if (f.call) {
		scoped_guard(spinlock_irqsave, &s->lock)
			s->answer = f;
		wake_up_all(&s->wait);
	} else if (s->qps[f.port - 1][f.qp]) {
		receive(s, s->qps[f.port - 1][f.qp], &f);
	}
	return size;
}

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = sim_open, .release = sim_release, .read = sim_read, .write = sim_write,
};

static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "simhca", .fops = &fops };
module_misc_device(node);
MODULE_DESCRIPTION("InfiniBand adapters whose cable is a user process, for tests");
MODULE_LICENSE("Dual MIT/GPL");
