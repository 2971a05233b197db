set_option autoImplicit false
set_option maxRecDepth 100000
set_option maxHeartbeats 0
set_option linter.unusedVariables false
set_option linter.unusedSectionVars false
set_option linter.unusedSimpArgs false
open Std Lean.Grind

noncomputable section

variable {R : Type} [Field R] [LE R] [LT R] [LawfulOrderLT R] [IsLinearOrder R] [OrderedRing R]

open Classical in def minimum (a b : R) : R := if a ≤ b then a else b
open Classical in def maximum (a b : R) : R := if a ≤ b then b else a
def absolute (a : R) : R := maximum a (-a)
def IsSqrt (sqrt : R → R) : Prop := ∀ a : R, a ≥ 0 → sqrt a ≥ 0 ∧ sqrt a * sqrt a = a

namespace Checker
attribute [local instance] Ring.intCast

/-- Polynomials with whole coefficients, in Horner form. `X a b` is a + x*b, where x is the first
variable and a is a polynomial in the others. Functions use the recursor, which the kernel runs fastest. -/
inductive Polynomial | O | C (c : Int) | X (a b : Polynomial)
open Polynomial

def value (env : List R) : Polynomial → R
  | O => 0
  | C c => c
  | X a b => value env.tail a + env.headD 0 * value env b

def shift (c : Int) (q : Polynomial) : Polynomial :=
  q.rec (C c) (fun d => C (Int.add c d)) (fun _ b a' _ => X a' b)

def add (p : Polynomial) : Polynomial → Polynomial :=
  p.rec (fun q => q) shift
    (fun a b plus_a plus_b q => q.rec (X a b) (fun d => X (shift d a) b) (fun a' b' _ _ => X (plus_a a') (plus_b b')))

def scale (c : Int) (q : Polynomial) : Polynomial :=
  q.rec O (fun d => C (Int.mul c d)) (fun _ _ a b => X a b)

/-- Apply f to each coefficient of a power of the first variable. -/
def each (f : Polynomial → Polynomial) (q : Polynomial) : Polynomial :=
  q.rec O (fun d => X (f (C d)) O) (fun a _ _ b => X (f a) b)

def mul (p : Polynomial) : Polynomial → Polynomial :=
  p.rec (fun _ => O) scale
    (fun a b times_a times_b q =>
      q.rec O (fun d => scale d (X a b)) (fun _ _ _ _ => add (each times_a q) (X O (times_b q))))

def isZero (p : Polynomial) : Bool :=
  p.rec true (fun c => c.rec (fun n => Nat.beq n 0) (fun _ => false)) (fun _ _ a b => a.rec false b)

def same (p q : Polynomial) : Bool := isZero (add p (scale (-1) q))

theorem shift_ok (c : Int) (q : Polynomial) (env : List R) : value env (shift c q) = c + value env q := by
  induction q generalizing env with
  | O => exact (Semiring.add_zero _).symm
  | C d => exact Ring.intCast_add c d
  | X a b A _ => exact (congrArg (· + _) (A _)).trans (Semiring.add_assoc ..)

theorem add_ok (p q : Polynomial) (env : List R) : value env (add p q) = value env p + value env q := by
  induction p generalizing q env with
  | O => exact (AddCommMonoid.zero_add _).symm
  | C c => exact shift_ok ..
  | X a b A B =>
    cases q with
    | O => exact (Semiring.add_zero _).symm
    | C d => exact (shift_ok d (X a b) env).trans (Semiring.add_comm ..)
    | X a' b' => show value env (X (add a a') (add b b')) = _; simp only [value, A, B]; grobner

theorem scale_ok (c : Int) (q : Polynomial) (env : List R) : value env (scale c q) = c * value env q := by
  induction q generalizing env with
  | O => exact (Semiring.mul_zero _).symm
  | C d => exact Ring.intCast_mul c d
  | X a b A B => show value env (X (scale c a) (scale c b)) = _; simp only [value, A, B]; grobner

theorem each_ok {f : Polynomial → Polynomial} {r : R} {env : List R}
    (h : ∀ a, value env.tail (f a) = r * value env.tail a) (q : Polynomial) :
    value env (each f q) = r * value env q := by
  induction q with
  | O => exact (Semiring.mul_zero _).symm
  | C d => show value env (X (f (C d)) O) = _; simp only [value, h, Semiring.mul_zero, Semiring.add_zero]
  | X a b _ B => show value env (X (f a) (each f b)) = _; simp only [value, h, B]; grobner

theorem mul_ok (p q : Polynomial) (env : List R) : value env (mul p q) = value env p * value env q := by
  induction p generalizing q env with
  | O => exact (Semiring.zero_mul _).symm
  | C c => exact scale_ok ..
  | X a b A B =>
    cases q with
    | O => exact (Semiring.mul_zero _).symm
    | C d => exact (scale_ok d (X a b) env).trans (CommSemiring.mul_comm ..)
    | X a' b' =>
      show value env (add (each (mul a) (X a' b')) (X O (mul b (X a' b')))) = _
      rw [add_ok, each_ok (fun q => A q _)]; simp only [value, B]; grobner

theorem isZero_ok {p : Polynomial} (h : isZero p = true) (env : List R) : value env p = 0 := by
  induction p generalizing env with
  | O => rfl
  | C c => match c, h with | 0, _ => exact Ring.intCast_zero
  | X a b A B =>
    change Bool.rec false (isZero b) (isZero a) = true at h
    cases e : isZero a <;> rw [e] at h
    · cases h
    · simp only [value, A e, B h, Semiring.mul_zero, Semiring.add_zero]

theorem negate_ok (q : Polynomial) (env : List R) : value env (scale (-1) q) = -value env q := by
  rw [scale_ok, Ring.intCast_neg, Ring.intCast_one, Ring.neg_mul, Semiring.one_mul]

theorem same_ok {p q : Polynomial} (h : same p q = true) (env : List R) : value env p = value env q := by
  have := isZero_ok h env
  rw [add_ok, negate_ok, ← Ring.sub_eq_add_neg] at this
  exact AddCommGroup.sub_eq_zero_iff.1 this

/-- A fact gives the sign of a polynomial. -/
inductive Kind | Null | Nonneg | Pos
structure Fact where F :: (kind : Kind) (polynomial : Polynomial)
open Kind Fact

def sign : Kind → R → Prop | Null, r => r = 0 | Nonneg, r => 0 ≤ r | Kind.Pos, r => 0 < r
def holds (env : List R) (f : Fact) : Prop := sign f.kind (value env f.polynomial)
def nothing := F Null O

inductive All (env : List R) : List Fact → Prop
  | no_facts : All env []
  | also {f fs} : holds env f → All env fs → All env (f :: fs)

def sumKind : Kind → Kind → Kind | Null, l => l | _, Kind.Pos => Kind.Pos | k, _ => k
def productKind : Kind → Kind → Kind | Null, _ | _, Null => Null | Kind.Pos, Kind.Pos => Kind.Pos | _, _ => Nonneg
def stronger : Kind → Kind → Bool | _, Nonneg | Null, Null | Kind.Pos, Kind.Pos => true | _, _ => false
def implies (f g : Fact) : Bool := stronger f.kind g.kind && same f.polynomial g.polynomial

/-- A certificate derives a fact from earlier ones. A rule that does not apply derives 0 = 0. -/
inductive Certificate
  | Use (index : Nat)
  | Number (c : Int)
  | Square (p : Polynomial)
  | Combine (a b : Certificate)
  | Product (a b : Certificate)
  | Multiple (p : Polynomial) (a : Certificate)
  | Equate (a b : Certificate)
  | Divide (a b : Certificate) (p : Polynomial)
  | Absurd (a : Certificate) (f : Fact)

def provided (condition : Bool) (f : Fact) : Fact := cond condition f nothing

def run (facts : List Fact) (c : Certificate) : Fact :=
  c.rec
    (fun index => facts.getD index nothing)
    (fun c => provided (0 < c) (F Kind.Pos (C c)))
    (fun p => F Nonneg (mul p p))
    (fun _ _ f g => F (sumKind f.kind g.kind) (add f.polynomial g.polynomial))
    (fun _ _ f g => F (productKind f.kind g.kind) (mul f.polynomial g.polynomial))
    (fun p _ f => provided (stronger f.kind Null) (F Null (mul p f.polynomial)))
    (fun _ _ f g => provided (isZero (add f.polynomial g.polynomial)) (F Null f.polynomial))
    (fun _ _ p f g => provided (stronger g.kind Kind.Pos && same f.polynomial (mul g.polynomial p)) (F f.kind p))
    (fun _ g f => provided (implies f (F Kind.Pos O)) g)

def check (facts : List Fact) (c : Certificate) (goal : Fact) : Bool := implies (run facts c) goal

theorem nonneg {k : Kind} {r : R} (h : sign k r) : 0 ≤ r :=
  match k, h with
  | Null, h => h ▸ le_refl _ | Nonneg, h => h | Kind.Pos, h => le_of_lt h

theorem stronger_ok {k l : Kind} {r : R} (e : stronger k l = true) (h : sign k r) : sign l r := by
  cases k <;> cases l <;> first | exact h | exact nonneg h | cases e

theorem implies_ok {env : List R} {f g : Fact} (e : implies f g = true) (h : holds env f) : holds env g := by
  have ⟨a, b⟩ := Bool.and_eq_true_iff.1 e
  unfold holds; rw [← same_ok b]; exact stronger_ok a h

theorem provided_ok {env : List R} {b : Bool} {f : Fact} (h : b = true → holds env f) : holds env (provided b f) :=
  match b, h with | false, _ => rfl | true, h => h rfl

theorem sum_sign {k l : Kind} {r s : R} (a : sign k r) (b : sign l s) : sign (sumKind k l) (r + s) := by
  cases k <;> cases l <;> dsimp only [sign, sumKind] at * <;> grind only

theorem product_sign {k l : Kind} {r s : R} (a : sign k r) (b : sign l s) : sign (productKind k l) (r * s) :=
  match k, l, a, b with
  | Null, _, a, _ => show r * s = 0 from (show r = 0 from a) ▸ Semiring.zero_mul s
  | Nonneg, Null, _, b | Kind.Pos, Null, _, b => show r * s = 0 from (show s = 0 from b) ▸ Semiring.mul_zero r
  | Kind.Pos, Kind.Pos, a, b => OrderedRing.mul_pos a b
  | Nonneg, Nonneg, a, b | Nonneg, Kind.Pos, a, b | Kind.Pos, Nonneg, a, b => OrderedRing.mul_nonneg (nonneg a) (nonneg b)

theorem scaled_sign {k : Kind} {q r : R} (h : 0 < q) : sign k (q * r) ↔ sign k r := by
  have keeps {q r : R} (h : 0 < q) (s : sign k r) : sign k (q * r) := by
    cases k <;> exact product_sign (k := Kind.Pos) h s
  refine ⟨fun s => ?_, keeps h⟩
  have := keeps (Field.IsOrdered.inv_pos_iff.2 h) s
  rwa [← Semiring.mul_assoc, Field.inv_mul_cancel (ne_of_lt h).symm, Semiring.one_mul] at this

theorem run_ok {env : List R} {facts : List Fact} (h : All env facts) (c : Certificate) :
    holds env (run facts c) := by
  induction c with
  | Use index =>
    induction h generalizing index with
    | no_facts => exact rfl
    | also first _ rest => cases index; exact first; exact rest _
  | Number c => exact provided_ok fun e => OrderedRing.pos_intCast_of_pos c (of_decide_eq_true e)
  | Square p => show 0 ≤ value env (mul p p); rw [mul_ok, ← Semiring.pow_two]; exact OrderedRing.sq_nonneg
  | Combine a b A B => show sign _ (value env (add _ _)); rw [add_ok]; exact sum_sign A B
  | Product a b A B => show sign _ (value env (mul _ _)); rw [mul_ok]; exact product_sign A B
  | Multiple p a A =>
    refine provided_ok fun e => (mul_ok ..).trans ?_
    exact (congrArg _ (stronger_ok e A)).trans (Semiring.mul_zero _)
  | Equate a b A B =>
    have opposite {r s : R} : 0 ≤ r → 0 ≤ s → r + s = 0 → r = 0 := by grind only
    exact provided_ok fun e => opposite (nonneg A) (nonneg B) ((add_ok ..).symm.trans (isZero_ok e env))
  | Divide a b p A B =>
    refine provided_ok fun e => ?_
    have ⟨positive, equal⟩ := Bool.and_eq_true_iff.1 e
    exact (scaled_sign (stronger_ok positive B)).1 ((same_ok equal env).trans (mul_ok ..) ▸ A)
  | Absurd a f A => exact provided_ok fun e => (lt_irrefl (implies_ok e A)).elim

theorem derive {env : List R} {facts : List Fact} {c : Certificate} {goal : Fact}
    (e : check facts c goal = true) (h : All env facts) : holds env goal :=
  implies_ok e (run_ok h c)

def exhaustive (f g : Fact) : Bool :=
  implies (F Nonneg f.polynomial) f && implies (F Kind.Pos (scale (-1) f.polynomial)) g

theorem cases {env : List R} {f g : Fact} {goal : Prop} (e : exhaustive f g = true)
    (first : holds env f → goal) (second : holds env g → goal) : goal := by
  have ⟨a, b⟩ := Bool.and_eq_true_iff.1 e
  have either (r : R) : 0 ≤ r ∨ 0 < -r := by grind only
  exact (either (value env f.polynomial)).elim (fun h => first (implies_ok a h))
    (fun h => second (implies_ok b (lt_of_lt_of_le h (negate_ok _ env ▸ le_refl _))))

/-- What follows ties polynomials to terms as they are written. `means env r q` says that the number r
is the value of the quotient q. -/
structure Ratio where Q :: (top : Polynomial) (bottom : Int)
open Ratio
def means (env : List R) (r : R) (q : Ratio) : Prop := 0 < q.bottom ∧ value env q.top = q.bottom * r

inductive Agree (env : List R) : List R → List Ratio → Prop
  | no_calls : Agree env [] []
  | call {r q rs qs} : means env r q → Agree env rs qs → Agree env (r :: rs) (q :: qs)

inductive Written
  | Num (c : Nat) | Var (index : Nat) | Call (index : Nat) | Opp (a : Written) | Power (a : Written) (n : Nat)
  | Plus (a b : Written) | Minus (a b : Written) | Times (a b : Written) | Over (a : Written) (d : Nat)

def interpret (env calls : List R) (t : Written) : R :=
  t.rec (fun c => OfNat.ofNat c) (env.getD · 0) (calls.getD · 0) (fun _ a => -a) (fun _ n a => a ^ n)
    (fun _ _ a b => a + b) (fun _ _ a b => a - b) (fun _ _ a b => a * b) (fun _ d a => a / OfNat.ofNat d)

def atom (n : Nat) : Polynomial := n.rec (X O (C 1)) (fun _ p => X p O)
def qneg (a : Ratio) := Q (scale (-1) a.top) a.bottom
def qmul (a b : Ratio) := Q (mul a.top b.top) (a.bottom * b.bottom)
def qadd (a b : Ratio) :=
  if a.bottom = b.bottom then Q (add a.top b.top) a.bottom
  else Q (add (scale b.bottom a.top) (scale a.bottom b.top)) (a.bottom * b.bottom)

def expand (calls : List Ratio) (t : Written) : Ratio :=
  t.rec (fun c => Q (C c) 1) (fun index => Q (atom index) 1) (calls.getD · (Q O 1)) (fun _ => qneg)
    (fun _ n a => n.rec (Q (C 1) 1) (fun _ p => qmul p a))
    (fun _ _ => qadd) (fun _ _ a b => qadd a (qneg b)) (fun _ _ => qmul)
    (fun _ d a => qmul a (d.casesOn (Q O 1) (fun _ => Q (C 1) d)))

theorem whole {env : List R} {p : Polynomial} {r : R} (h : value env p = r) : means env r (Q p 1) :=
  ⟨Int.one_pos, by rw [h, Ring.intCast_one, Semiring.one_mul]⟩

theorem atom_ok (n : Nat) (env : List R) : value env (atom n) = env.getD n 0 := by
  induction n generalizing env with
  | zero =>
    show 0 + env.headD 0 * ((1 : Int) : R) = _
    rw [Ring.intCast_one, Semiring.mul_one, AddCommMonoid.zero_add]; cases env <;> rfl
  | succ n h =>
    show value env.tail (atom n) + _ * 0 = _
    rw [h, Semiring.mul_zero, Semiring.add_zero]; cases env <;> rfl

theorem qneg_ok {env : List R} {r : R} {a : Ratio} (A : means env r a) : means env (-r) (qneg a) :=
  ⟨A.1, by dsimp only [qneg]; rw [negate_ok, A.2, Ring.mul_neg]⟩

theorem qmul_ok {env : List R} {r s : R} {a b : Ratio} (A : means env r a) (B : means env s b) :
    means env (r * s) (qmul a b) :=
  ⟨Int.mul_pos A.1 B.1, by dsimp only [qmul]; rw [mul_ok, A.2, B.2, Ring.intCast_mul]; clear A B; grobner⟩

theorem qadd_ok {env : List R} {r s : R} {a b : Ratio} (A : means env r a) (B : means env s b) :
    means env (r + s) (qadd a b) := by
  unfold qadd; split
  · exact ⟨A.1, by rw [add_ok, A.2, B.2, ← ‹a.bottom = b.bottom›, Semiring.left_distrib]⟩
  · exact ⟨Int.mul_pos A.1 B.1, by rw [add_ok, scale_ok, scale_ok, A.2, B.2, Ring.intCast_mul]; clear A B; grobner⟩

theorem qsub_ok {env : List R} {r s : R} {a b : Ratio} (A : means env r a) (B : means env s b) :
    means env (r - s) (qadd a (qneg b)) :=
  Ring.sub_eq_add_neg r s ▸ qadd_ok A (qneg_ok B)

theorem reciprocal (env : List R) (p : Polynomial) {d : Int} (h : 0 < d) :
    means env ((d : R)⁻¹ * value env p) (Q p d) := by
  have := (ne_of_lt (OrderedRing.pos_intCast_of_pos (R := R) d h)).symm
  exact ⟨h, by rw [← Semiring.mul_assoc, Field.mul_inv_cancel this, Semiring.one_mul]⟩

theorem expand_ok {env rs : List R} {qs : List Ratio} (h : Agree env rs qs) (t : Written) :
    means env (interpret env rs t) (expand qs t) := by
  induction t with
  | Num c => exact whole (Ring.intCast_ofNat c)
  | Var index => exact whole (atom_ok ..)
  | Call index =>
    induction h generalizing index with
    | no_calls => exact whole rfl
    | call first _ rest => cases index; exact first; exact rest _
  | Opp a A => exact qneg_ok A
  | Power a n A =>
    show means env (interpret env rs a ^ n) _
    induction n with
    | zero => rw [Semiring.pow_zero]; exact whole Ring.intCast_one
    | succ n N => rw [Semiring.pow_succ]; exact qmul_ok N A
  | Plus a b A B => exact qadd_ok A B
  | Minus a b A B => exact qsub_ok A B
  | Times a b A B => exact qmul_ok A B
  | Over a d A =>
    show means env (interpret env rs a / OfNat.ofNat d) _
    rw [Field.div_eq_mul_inv]; refine qmul_ok A ?_
    cases d with
    | zero => exact whole Field.inv_zero.symm
    | succ d =>
      have := reciprocal env (C 1) (Int.ofNat_succ_pos d)
      rwa [value, Ring.intCast_one, Semiring.mul_one, Ring.intCast_natCast, ← Semiring.ofNat_eq_natCast] at this

theorem means_sign {env : List R} {r : R} {p : Polynomial} {d : Int} (k : Kind) (h : means env r (Q p d)) :
    sign k r ↔ holds env (F k p) := by
  unfold holds; rw [show value env p = d * r from h.2]
  exact (scaled_sign (OrderedRing.pos_intCast_of_pos d h.1)).symm

def expands (calls : List Ratio) (t : Written) (q : Ratio) : Bool :=
  0 < q.bottom && isZero (qadd (expand calls t) (qneg q)).top

theorem reflect {env rs : List R} {qs : List Ratio} {t : Written} {q : Ratio} (e : expands qs t q = true)
    (h : Agree env rs qs) : means env (interpret env rs t) q := by
  have ⟨positive, equal⟩ := Bool.and_eq_true_iff.1 e
  have B := reciprocal env q.top (of_decide_eq_true positive)
  rwa [AddCommGroup.sub_eq_zero_iff.1 ((means_sign Null (qsub_ok (expand_ok h t) B)).2 (isZero_ok equal env))]

theorem unique {env : List R} {r s : R} {q : Ratio} (A : means env r q) (B : means env s q) : r = s := by
  refine AddCommGroup.sub_eq_zero_iff.1 ((means_sign (env := env) (p := O) (d := q.bottom) Null ⟨A.1, ?_⟩).2 rfl)
  rw [Ring.sub_eq_add_neg, Semiring.left_distrib, Ring.mul_neg, ← A.2, ← B.2, AddCommGroup.add_neg_cancel]; rfl

theorem rewritten {env : List R} {r s : R} {q : Ratio} (e : r = s) (h : means env s q) : means env r q := e ▸ h

theorem congruent1 (f : R → R) {a a' : R} (e : a = a') : f a = f a' := e ▸ rfl
theorem congruent2 (f : R → R → R) {a a' b b' : R} (e : a = a') (e' : b = b') : f a b = f a' b' := e ▸ e' ▸ rfl
def invert (a : R) : R := 1 / a
theorem as_product (a b : R) : a / b = a * (1 / b) := by rw [Field.mul_div, Semiring.mul_one]

section
variable {env : List R} {a b : R} {p : Polynomial} {d : Int}
theorem is_ge (h : means env (a - b) (Q p d)) : a ≥ b ↔ holds env (F Nonneg p) :=
  OrderedAdd.sub_nonneg_iff.symm.trans (means_sign Nonneg h)
theorem is_gt (h : means env (a - b) (Q p d)) : a > b ↔ holds env (F Kind.Pos p) :=
  OrderedAdd.sub_pos_iff.symm.trans (means_sign Kind.Pos h)
theorem is_le (h : means env (b - a) (Q p d)) : a ≤ b ↔ holds env (F Nonneg p) := is_ge h
theorem is_lt (h : means env (b - a) (Q p d)) : a < b ↔ holds env (F Kind.Pos p) := is_gt h
theorem is_eq (h : means env (a - b) (Q p d)) : a = b ↔ holds env (F Null p) :=
  AddCommGroup.sub_eq_zero_iff.symm.trans (means_sign Null h)
theorem is_ne (h : means env ((a - b) * (a - b)) (Q p d)) : a ≠ b ↔ holds env (F Kind.Pos p) := by
  refine Iff.trans ⟨fun n => ?_, fun s e => ?_⟩ (means_sign Kind.Pos h)
  · rw [← Semiring.pow_two]; exact OrderedRing.sq_pos (mt AddCommGroup.sub_eq_zero_iff.1 n)
  · rw [AddCommGroup.sub_eq_zero_iff.2 e, Semiring.mul_zero] at s; exact lt_irrefl s
theorem is_false : False ↔ holds env (F Nonneg (C (-1))) :=
  ⟨False.elim, fun h => lt_irrefl (lt_of_le_of_lt h (OrderedRing.neg_intCast_of_neg (-1) (by decide)))⟩
end

-- The facts that fix each function's value.
theorem inverse_0 (a : R) (h : a ≠ 0) : 1 / a * a = 1 := Field.div_mul_cancel h
theorem sqrt_0 {sqrt : R → R} (s : IsSqrt sqrt) (a : R) (h : a ≥ 0) : sqrt a ≥ 0 := (s a h).1
theorem sqrt_1 {sqrt : R → R} (s : IsSqrt sqrt) (a : R) (h : a ≥ 0) : sqrt a * sqrt a = a := (s a h).2
theorem abs_0 (a : R) : absolute a ≥ 0 := by unfold absolute maximum; grind only
theorem abs_1 (a : R) : absolute a * absolute a = a * a := by unfold absolute maximum; split <;> grobner
theorem min_0 (a b : R) : a ≥ minimum a b := by unfold minimum; grind only
theorem min_1 (a b : R) : b ≥ minimum a b := by unfold minimum; grind only
theorem min_2 (a b : R) : (a - minimum a b) * (b - minimum a b) = 0 := by unfold minimum; split <;> grobner
theorem max_0 (a b : R) : maximum a b ≥ a := by unfold maximum; grind only
theorem max_1 (a b : R) : maximum a b ≥ b := by unfold maximum; grind only
theorem max_2 (a b : R) : (a - maximum a b) * (b - maximum a b) = 0 := by unfold maximum; split <;> grobner

open All Agree Certificate Written
