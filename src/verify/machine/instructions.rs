//! Constants, and the instructions that do not transfer control.

use smallvec::{SmallVec, smallvec};

use super::memory::Storage;
use super::value::{Data, Lane, Shape, from_float, regroup, to_float, truncate};
use super::{Frame, Machine, Stage, Stop, arithmetic, wide};
use crate::ir::{CastOp, Op, ValueId};

const MAX_CONSTANT_DEPTH: u32 = 32;
const ILL_TYPED: Stop = Stop::Unsupported("has operands that do not fit its type");

/// A lane of a vector, or a scalar that stands for each lane.
pub(super) fn lane(data: &[Lane], at: usize) -> Lane {
    data.get(at).or(data.first()).copied().unwrap_or(Lane::POISON)
}

impl<'a> Machine<'a> {
    pub(super) fn operand(&mut self, frame: &mut Frame<'a>, id: ValueId) -> Result<Data, Stop> {
        self.prepare(frame, id, 0)?;
        Ok(Data::from_slice(frame.get(id)))
    }

    pub(super) fn scalar(&mut self, frame: &mut Frame<'a>, id: ValueId) -> Result<Lane, Stop> {
        self.prepare(frame, id, 0)?;
        frame.scalar(id).ok_or(ILL_TYPED)
    }

    /// Evaluates a constant on its first use.
    #[inline]
    fn prepare(&mut self, frame: &mut Frame<'a>, id: ValueId, depth: u32) -> Result<(), Stop> {
        if frame.get(id).is_empty() { self.evaluate_constant(frame, id, depth) } else { Ok(()) }
    }

    fn evaluate_constant(&mut self, frame: &mut Frame<'a>, id: ValueId, depth: u32) -> Result<(), Stop> {
        let value = &frame.function[id];
        if !wide::is_wide(value.ty) && Shape::of(value.ty)?.lanes == 0 {
            return Ok(());
        }
        if value.block.is_some() || depth > MAX_CONSTANT_DEPTH {
            return Err(Stop::Unsupported("uses a value that the interpreter could not compute"));
        }
        let data = self.compute(frame, id, depth + 1)?;
        frame.set(id, data);
        Ok(())
    }

    pub(super) fn compute(&mut self, frame: &mut Frame<'a>, id: ValueId, depth: u32) -> Result<Data, Stop> {
        let function = frame.function;
        let value = &function[id];
        if let Op::Call(_) = value.op {
            return self.call(frame, id);
        } else if self.stage == Stage::Whole && wide::is_involved(function, value) {
            let operand = |&id| self.prepare(frame, id, depth).and_then(|()| frame.scalar(id).ok_or(ILL_TYPED));
            let operands = value.operands.iter().map(operand).collect::<Result<SmallVec<[Lane; 3]>, _>>()?;
            return Ok(smallvec![wide::compute(function, value, &operands)?]);
        }
        let shape = Shape::of(value.ty)?;
        for &operand in &value.operands {
            self.prepare(frame, operand, depth)?;
        }
        let (flags, width, big_endian) = (value.flags, shape.width(), self.module.big_endian);
        let data = |at: usize| value.operands.get(at).map_or(&[][..], |&operand| frame.get(operand));
        let shape_of = |at: usize| Shape::of(function[*value.operands.get(at).ok_or(ILL_TYPED)?].ty);
        let bytes_of = |at: usize| shape_of(at).map(|own| regroup(data(at), own.width(), 8, own.bytes(), big_endian));
        let pair = |at| (lane(data(0), at), lane(data(1.min(value.operands.len() - 1)), at));
        let insert = |mut whole: Data, offset: u64, member: usize| {
            whole.iter_mut().skip(offset as usize).zip(bytes_of(member)?).for_each(|(byte, new)| *byte = new);
            Ok(whole)
        };
        Ok(match &value.op {
            Op::Int(number) => shape.filled(Lane::new(truncate(*number as u128, width))),
            Op::WideInt(number) => shape.filled(Lane::new(truncate(**number as u128, width))),
            Op::Float(bits) => shape.filled(Lane::new(from_float(f64::from_bits(*bits), shape.element))),
            Op::Zero => shape.filled(Lane::new(0)),
            Op::Undefined => shape.filled(Lane::POISON),
            Op::Global(global) => smallvec![self.global_address(*global)?],
            Op::ConstantVector => (0..shape.lanes).map(|at| lane(data(at), 0)).collect(),
            Op::ConstantAggregate(offsets) => {
                let mut members = offsets.iter().enumerate();
                members
                    .try_fold(shape.filled(Lane::new(0)), |whole, (member, &offset)| insert(whole, offset, member))?
            }
            Op::Binary(op) if shape.lanes == 1 => {
                let (a, b) = pair(0);
                Data::from_buf([arithmetic::binary(*op, flags, width, a, b)?])
            }
            Op::Binary(op) => {
                let pairs = (0..shape.lanes).map(pair);
                pairs.map(|(a, b)| arithmetic::binary(*op, flags, width, a, b)).collect::<Result<_, _>>()?
            }
            Op::FloatArithmetic(op) => shape.each(|at| arithmetic::float(*op, shape.element, pair(at).0, pair(at).1)),
            Op::ICmp(predicate) => {
                let width = shape_of(0)?.width();
                shape.each(|at| arithmetic::compare(*predicate, flags, width, lane(data(0), at), lane(data(1), at)))
            }
            Op::FCmp(outcomes) => {
                let ty = shape_of(0)?.element;
                if let Some(effects) = &mut self.effects {
                    effects.compared_nan |= data(0).iter().chain(data(1)).any(|it| to_float(it.bits, ty).is_nan());
                }
                shape.each(|at| arithmetic::compare_floats(*outcomes, ty, lane(data(0), at), lane(data(1), at)))
            }
            Op::Cast(CastOp::Bitcast) => {
                regroup(data(0), shape_of(0)?.width(), width, shape.lanes, big_endian).collect()
            }
            Op::Cast(op) => {
                let from = shape_of(0)?.element;
                shape.each(|at| arithmetic::cast(*op, flags, from, shape.element, lane(data(0), at)))
            }
            Op::Select => {
                let choose =
                    |at| lane(data(if lane(data(0), at).bits == 1 { 1 } else { 2 }), at).and(lane(data(0), at));
                shape.each(choose)
            }
            Op::Freeze => data(0).iter().map(|&lane| Lane { poison: false, ..lane }).collect(),
            Op::Gep(gep) => {
                let widths = (1..value.operands.len()).map(|at| Ok(shape_of(at)?.width()));
                let widths = widths.collect::<Result<SmallVec<[u32; 4]>, Stop>>()?;
                let indices = |at| widths.iter().zip(1..).map(move |(&width, index)| (lane(data(index), at), width));
                shape.each(|at| self.address(gep, flags, width, lane(data(0), at), indices(at)))
            }
            Op::ExtractValue(offset) => {
                let bytes =
                    data(0).get(*offset as usize..).and_then(|rest| rest.get(..shape.bytes())).ok_or(ILL_TYPED)?;
                regroup(bytes, 8, width, shape.lanes, big_endian).collect()
            }
            Op::InsertValue(offset) => insert(data(0).into(), *offset, 1)?,
            Op::ExtractElement => {
                let index = lane(data(1), 0);
                smallvec![data(0).get(index.bits as usize).map_or(Lane::POISON, |element| element.and(index))]
            }
            Op::InsertElement => {
                let index = lane(data(2), 0);
                let element = |at| if at as u128 == index.bits { lane(data(1), 0) } else { lane(data(0), at) };
                (0..shape.lanes).map(|at| element(at).and(index).poison_if(index.bits >= shape.lanes as u128)).collect()
            }
            Op::ShuffleVector => {
                let pick =
                    |index: &Lane| data(0).iter().chain(data(1)).nth(index.bits as usize).map(|lane| lane.and(*index));
                data(2).iter().map(|index| pick(index).unwrap_or(Lane::POISON)).collect()
            }
            Op::Alloca(element_bytes) => {
                let count = data(0).first().map_or(Ok(1), |count| count.defined())?;
                let origin = self.next_origin(function, id);
                let bytes = element_bytes.saturating_mul(count as u64);
                let address = self.memory.object(origin, Storage::Stack, Some(bytes))?;
                frame.stack_objects.push(address);
                smallvec![Lane::new(address.into())]
            }
            Op::Load => self.load(lane(data(0), 0), shape, frame.declared_range(id))?,
            Op::Store => self.store(lane(data(1), 0), shape_of(0)?, Data::from_slice(data(0))).map(|()| Data::new())?,
            Op::Unknown if self.stage == Stage::InScop => return Err(Stop::Opaque),
            _ => return Err(Stop::Unsupported("has an operation that the interpreter lacks")),
        })
    }
}
