Require Import Rbase Rfunctions R_sqrt List ZArith Bool Lra.
Import ListNotations.
Local Open Scope R_scope.

Module Checker.

(* Polynomials with whole coefficients, in Horner form. [X a b] is a + x*b, where x is the first
   variable and a is a polynomial in the others. *)
Inductive poly := C (c : Z) | X (a b : poly).

Fixpoint value (env : list R) (p : poly) : R :=
  match p with
  | C c => IZR c
  | X a b => value (tl env) a + hd 0 env * value env b
  end.

Fixpoint shift (c : Z) (q : poly) : poly :=
  match q with C d => C (c + d) | X a b => X (shift c a) b end.

Fixpoint add (p q : poly) : poly :=
  match p, q with
  | C Z0, _ => q
  | C c, _ => shift c q
  | _, C Z0 => p
  | _, C d => shift d p
  | X a b, X a' b' => X (add a a') (add b b')
  end.

Fixpoint scale (c : Z) (q : poly) : poly :=
  match q with C d => C (c * d) | X a b => X (scale c a) (scale c b) end.

(* Apply f to each coefficient of a power of the first variable. *)
Fixpoint each (f : poly -> poly) (q : poly) : poly :=
  match q with
  | C Z0 => q
  | C _ => X (f q) (C 0)
  | X a b => X (f a) (each f b)
  end.

Fixpoint mul (p q : poly) : poly :=
  match p, q with
  | C Z0, _ | _, C Z0 => C 0
  | C c, _ => scale c q
  | _, C d => scale d p
  | X a b, _ => add (each (mul a) q) (X (C 0) (mul b q))
  end.

Fixpoint is_zero (p : poly) : bool :=
  match p with C c => Z.eqb c 0 | X a b => is_zero a && is_zero b end.

Definition same (p q : poly) : bool := is_zero (add p (scale (-1) q)).

Lemma shift_ok c q : forall env, value env (shift c q) = IZR c + value env q.
Proof. induction q; intro; simpl; rewrite ?IHq1, ?plus_IZR; ring. Qed.

Lemma add_ok p : forall q env, value env (add p q) = value env p + value env q.
Proof.
  induction p as [[]|]; intros [[]|] env; cbn [add]; rewrite ?shift_ok; cbn [value];
    rewrite ?IHp1, ?IHp2; ring.
Qed.

Lemma scale_ok c q : forall env, value env (scale c q) = IZR c * value env q.
Proof. induction q; intro; simpl; rewrite ?IHq1, ?IHq2, ?mult_IZR; ring. Qed.

Lemma each_ok f r env q :
  (forall a, value (tl env) (f a) = r * value (tl env) a) -> value env (each f q) = r * value env q.
Proof. intro H; induction q as [[]|]; simpl; rewrite ?H, ?IHq2; simpl; ring. Qed.

Lemma mul_ok p : forall q env, value env (mul p q) = value env p * value env q.
Proof.
  induction p as [[]|]; intros [[]|] env; cbn [mul]; rewrite ?scale_ok; try (cbn [value]; ring).
  rewrite add_ok, (each_ok _ (value (tl env) p1)) by (intro; apply IHp1).
  cbn [value]; rewrite IHp2; cbn [value]; ring.
Qed.

Lemma is_zero_ok p : forall env, is_zero p = true -> value env p = 0.
Proof.
  induction p; simpl; intros env H.
  - now apply Z.eqb_eq in H as ->.
  - apply andb_prop in H as []. rewrite IHp1, IHp2 by assumption; ring.
Qed.

Lemma same_ok env p q : same p q = true -> value env p = value env q.
Proof. intro H; apply (is_zero_ok _ env) in H; rewrite add_ok, scale_ok in H; lra. Qed.

(* A fact gives the sign of a polynomial. *)
Inductive kind := Null | Nonneg | Pos.
Inductive fact := F (k : kind) (p : poly).

Definition sign (k : kind) (r : R) : Prop :=
  match k with Null => r = 0 | Nonneg => 0 <= r | Pos => 0 < r end.
Definition holds (env : list R) (f : fact) : Prop := let (k, p) := f in sign k (value env p).
Definition nothing := F Null (C 0).

Inductive all (env : list R) : list fact -> Prop :=
| no_facts : all env []
| also f fs : holds env f -> all env fs -> all env (f :: fs).
Arguments no_facts {env}.
Arguments also {env f fs}.

Definition sum_kind (k l : kind) :=
  match k, l with Null, _ => l | _, Pos => Pos | _, _ => k end.
Definition product_kind (k l : kind) :=
  match k, l with Null, _ | _, Null => Null | Pos, Pos => Pos | _, _ => Nonneg end.
Definition implies (f g : fact) : bool :=
  let (k, p) := f in let (l, q) := g in
  match k, l with _, Nonneg | Null, Null | Pos, Pos => same p q | _, _ => false end.

(* A certificate derives a fact from earlier ones. A rule that does not apply derives 0 = 0. *)
Inductive certificate :=
| Use (index : N)
| Number (c : positive)
| Square (p : poly)
| Combine (a b : certificate)
| Product (a b : certificate)
| Multiple (p : poly) (a : certificate)
| Equate (a b : certificate)
| Divide (a b : certificate) (p : poly)
| Absurd (a : certificate) (f : fact).

Definition sum (f g : fact) := let (k, p) := f in let (l, q) := g in F (sum_kind k l) (add p q).
Definition product (f g : fact) := let (k, p) := f in let (l, q) := g in F (product_kind k l) (mul p q).
Definition multiple (q : poly) (f : fact) := match f with F Null p => F Null (mul q p) | _ => nothing end.
Definition equate (f g : fact) :=
  let (_, p) := f in let (_, q) := g in if is_zero (add p q) then F Null p else nothing.
Definition divide (f g : fact) (quotient : poly) :=
  match f, g with
  | F k p, F Pos q => if same p (mul q quotient) then F k quotient else nothing
  | _, _ => nothing
  end.
Definition absurd (f g : fact) := if implies f (F Pos (C 0)) then g else nothing.

Fixpoint run (facts : list fact) (c : certificate) : fact :=
  match c with
  | Use index => nth (N.to_nat index) facts nothing
  | Number c => F Pos (C (Zpos c))
  | Square p => F Nonneg (mul p p)
  | Combine a b => sum (run facts a) (run facts b)
  | Product a b => product (run facts a) (run facts b)
  | Multiple p a => multiple p (run facts a)
  | Equate a b => equate (run facts a) (run facts b)
  | Divide a b p => divide (run facts a) (run facts b) p
  | Absurd a f => absurd (run facts a) f
  end.

Definition check (facts : list fact) (c : certificate) (goal : fact) := implies (run facts c) goal.

Lemma positive_ok c : 0 < IZR (Zpos c).
Proof. now apply IZR_lt. Qed.

Lemma implies_ok env f g : implies f g = true -> holds env f -> holds env g.
Proof. destruct f as [[] p], g as [[] q]; simpl; try discriminate; intro H; apply (same_ok env) in H; lra. Qed.

Lemma scaled_sign k q r : 0 < q -> sign k (q * r) <-> sign k r.
Proof.
  intro; destruct (Rtotal_order r 0) as [H0|[->|H0]];
    [apply (Rmult_lt_compat_l q) in H0 as H1 | | apply (Rmult_lt_compat_l q) in H0 as H1];
    trivial; destruct k; simpl; lra.
Qed.

Lemma run_ok env facts c : all env facts -> holds env (run facts c).
Proof.
  intro H; induction c; cbn [run].
  - generalize (N.to_nat index); induction H; intros []; simpl; trivial.
  - apply positive_ok.
  - simpl; rewrite mul_ok; apply Rle_0_sqr.
  - destruct (run facts c1) as [[]], (run facts c2) as [[]]; simpl in *; rewrite add_ok; lra.
  - destruct (run facts c1) as [[]], (run facts c2) as [[]]; simpl in *; rewrite mul_ok;
      first [rewrite IHc1; ring | rewrite IHc2; ring | now apply Rmult_lt_0_compat | apply Rmult_le_pos; lra].
  - destruct (run facts c) as [[]]; simpl in *; trivial. rewrite mul_ok, IHc; ring.
  - destruct (run facts c1) as [k p], (run facts c2) as [l q]; simpl.
    destruct (is_zero _) eqn:E; simpl; trivial.
    apply (is_zero_ok _ env) in E; rewrite add_ok in E; destruct k, l; simpl in *; lra.
  - destruct (run facts c1) as [k r], (run facts c2) as [[] q]; simpl in *; trivial.
    destruct (same _ _) eqn:E; simpl; trivial.
    rewrite (same_ok env _ _ E), mul_ok in IHc1. now apply scaled_sign in IHc1.
  - unfold absurd; destruct (implies _ _) eqn:E; simpl; trivial.
    apply (implies_ok env _ _ E) in IHc; simpl in IHc; lra.
Qed.

Theorem derive {env facts c goal} : check facts c goal = true -> all env facts -> holds env goal.
Proof. intros E H; exact (implies_ok _ _ _ E (run_ok _ _ c H)). Qed.

Definition exhaustive (f g : fact) : bool :=
  match f, g with F Nonneg p, F Pos q => is_zero (add p q) | _, _ => false end.

Theorem cases {env f g} {goal : Prop} :
  exhaustive f g = true -> (holds env f -> goal) -> (holds env g -> goal) -> goal.
Proof.
  destruct f as [[] p], g as [[] q]; try discriminate; simpl; intros E A B.
  apply (is_zero_ok _ env) in E; rewrite add_ok in E.
  destruct (Rle_or_lt 0 (value env p)); [apply A | apply B]; lra.
Qed.

(* What follows ties polynomials to terms as they are written. [means env r q] says that the real
   number r is the value of the quotient q. *)
Inductive ratio := Q (p : poly) (d : positive).
Definition means (env : list R) (r : R) (q : ratio) := let (p, d) := q in value env p = IZR (Zpos d) * r.

Inductive agree (env : list R) : list R -> list ratio -> Prop :=
| no_calls : agree env [] []
| call r q rs qs : means env r q -> agree env rs qs -> agree env (r :: rs) (q :: qs).
Arguments no_calls {env}.
Arguments call {env r q rs qs}.

Inductive term :=
| Num (c : Z) | Var (index : N) | Call (index : N) | Opp (a : term) | Power (a : term) (n : nat)
| Plus (a b : term) | Minus (a b : term) | Times (a b : term) | Over (a : term) (d : positive).

Fixpoint interpret (env calls : list R) (t : term) : R :=
  match t with
  | Num c => IZR c
  | Var index => nth (N.to_nat index) env 0
  | Call index => nth (N.to_nat index) calls 0
  | Opp a => - interpret env calls a
  | Power a n => interpret env calls a ^ n
  | Plus a b => interpret env calls a + interpret env calls b
  | Minus a b => interpret env calls a - interpret env calls b
  | Times a b => interpret env calls a * interpret env calls b
  | Over a d => interpret env calls a / IZR (Zpos d)
  end.

Fixpoint atom (n : nat) : poly := match n with O => X (C 0) (C 1) | S m => X (atom m) (C 0) end.
Definition qneg (a : ratio) := let (p, d) := a in Q (scale (-1) p) d.
Definition qmul (a b : ratio) := let (p, d) := a in let (q, e) := b in Q (mul p q) (d * e).
Definition qadd (a b : ratio) :=
  let (p, d) := a in let (q, e) := b in
  if Pos.eqb d e then Q (add p q) d else Q (add (scale (Zpos e) p) (scale (Zpos d) q)) (d * e).
Fixpoint qpow (a : ratio) (n : nat) := match n with O => Q (C 1) 1 | S m => qmul a (qpow a m) end.
Definition qsame (a b : ratio) := let (p, _) := qadd a (qneg b) in is_zero p.

Fixpoint expand (calls : list ratio) (t : term) : ratio :=
  match t with
  | Num c => Q (C c) 1
  | Var index => Q (atom (N.to_nat index)) 1
  | Call index => nth (N.to_nat index) calls (Q (C 0) 1)
  | Opp a => qneg (expand calls a)
  | Power a n => qpow (expand calls a) n
  | Plus a b => qadd (expand calls a) (expand calls b)
  | Minus a b => qadd (expand calls a) (qneg (expand calls b))
  | Times a b => qmul (expand calls a) (expand calls b)
  | Over a d => qmul (expand calls a) (Q (C 1) d)
  end.

Lemma atom_ok n : forall env, value env (atom n) = nth n env 0.
Proof. induction n; intros []; simpl; rewrite ?IHn; try destruct n; simpl; ring. Qed.

Lemma qneg_ok env r a : means env r a -> means env (- r) (qneg a).
Proof. destruct a; simpl; rewrite scale_ok; lra. Qed.

Lemma qmul_ok env r s a b : means env r a -> means env s b -> means env (r * s) (qmul a b).
Proof. destruct a, b; simpl; rewrite mul_ok, Pos2Z.inj_mul, mult_IZR; intros -> ->; ring. Qed.

Lemma qadd_ok env r s a b : means env r a -> means env s b -> means env (r + s) (qadd a b).
Proof.
  destruct a as [p d], b as [q e]; simpl; destruct (Pos.eqb_spec d e) as [->|]; simpl;
    rewrite add_ok, ?scale_ok, ?Pos2Z.inj_mul, ?mult_IZR; intros -> ->; ring.
Qed.

Lemma expand_ok env rs qs t : agree env rs qs -> means env (interpret env rs t) (expand qs t).
Proof.
  intro H; induction t; cbn [interpret expand]; unfold Rminus, Rdiv; auto using qneg_ok, qmul_ok, qadd_ok.
  - simpl; ring.
  - simpl; rewrite atom_ok; ring.
  - generalize (N.to_nat index); induction H; intros []; simpl; trivial; ring.
  - induction n; simpl; [ring | now apply qmul_ok].
  - apply qmul_ok; trivial. simpl; field. pose proof (positive_ok d); lra.
Qed.

Lemma means_sign env k r p d : means env r (Q p d) -> sign k r <-> holds env (F k p).
Proof. simpl; intros ->. symmetry; apply scaled_sign, positive_ok. Qed.

Lemma has_meaning env q : exists r, means env r q.
Proof. destruct q as [p d]; exists (value env p / IZR (Zpos d)); simpl; field. pose proof (positive_ok d); lra. Qed.

Lemma qsame_ok env r s a b : qsame a b = true -> means env r a -> means env s b -> r = s.
Proof.
  unfold qsame; intros E A B; pose proof (qadd_ok _ _ _ _ _ A (qneg_ok _ _ _ B)) as H.
  destruct (qadd a (qneg b)); apply (is_zero_ok _ env), (means_sign env Null _ _ _ H) in E; simpl in E; lra.
Qed.

Definition expands (calls : list ratio) (t : term) (q : ratio) := qsame (expand calls t) q.

Theorem reflect {env rs qs t q} : expands qs t q = true -> agree env rs qs -> means env (interpret env rs t) q.
Proof. intros E H; destruct (has_meaning env q) as [s B]. now rewrite (qsame_ok _ _ _ _ _ E (expand_ok _ _ _ t H) B). Qed.

Theorem unique {env r s q} : means env r q -> means env s q -> r = s.
Proof. destruct q as [p d]; simpl; intros -> H; now apply Rmult_eq_reg_l in H. Qed.

Theorem rewritten {env r s q} : r = s -> means env s q -> means env r q.
Proof. now intros ->. Qed.

Theorem congruent1 (f : R -> R) {a a'} : a = a' -> f a = f a'.
Proof. now intros ->. Qed.

Theorem congruent2 (f : R -> R -> R) {a a' b b'} : a = a' -> b = b' -> f a b = f a' b'.
Proof. now intros -> ->. Qed.

Definition invert (a : R) := 1 / a.

Theorem as_product (a b : R) : a / b = a * (1 / b).
Proof. unfold Rdiv; ring. Qed.

Section Comparisons.
Context {env : list R} {a b : R} {p : poly} {d : positive}.
Ltac compare := let H := fresh in intro H; rewrite <- (means_sign _ _ _ _ _ H); simpl; try lra.
Theorem is_ge : means env (a - b) (Q p d) -> (a >= b <-> holds env (F Nonneg p)). Proof. compare. Qed.
Theorem is_gt : means env (a - b) (Q p d) -> (a > b <-> holds env (F Pos p)). Proof. compare. Qed.
Theorem is_le : means env (b - a) (Q p d) -> (a <= b <-> holds env (F Nonneg p)). Proof. compare. Qed.
Theorem is_lt : means env (b - a) (Q p d) -> (a < b <-> holds env (F Pos p)). Proof. compare. Qed.
Theorem is_eq : means env (a - b) (Q p d) -> (a = b <-> holds env (F Null p)). Proof. compare. Qed.
Theorem is_ne : means env ((a - b) * (a - b)) (Q p d) -> (a <> b <-> holds env (F Pos p)).
Proof. compare; split; [intro; apply Rsqr_pos_lt; lra | intros H1 ->; lra]. Qed.
End Comparisons.

Theorem is_false {env} : False <-> holds env (F Nonneg (C (-1))).
Proof. simpl; lra. Qed.

(* The facts that fix each function's value. *)
Theorem inverse_0 (a : R) : a <> 0 -> 1 / a * a = 1. Proof. intro; now field. Qed.
Theorem sqrt_0 (a : R) : a >= 0 -> sqrt a >= 0. Proof. intro; apply Rle_ge, sqrt_pos. Qed.
Theorem sqrt_1 (a : R) : a >= 0 -> sqrt a * sqrt a = a. Proof. intro; apply sqrt_sqrt; lra. Qed.
Theorem abs_0 (a : R) : Rabs a >= 0. Proof. apply Rle_ge, Rabs_pos. Qed.
Theorem abs_1 (a : R) : Rabs a * Rabs a = a * a. Proof. symmetry; apply Rsqr_abs. Qed.
Theorem min_0 (a b : R) : a >= Rmin a b. Proof. apply Rle_ge, Rmin_l. Qed.
Theorem min_1 (a b : R) : b >= Rmin a b. Proof. apply Rle_ge, Rmin_r. Qed.
Theorem min_2 (a b : R) : (a - Rmin a b) * (b - Rmin a b) = 0. Proof. apply Rmin_case; ring. Qed.
Theorem max_0 (a b : R) : Rmax a b >= a. Proof. apply Rle_ge, Rmax_l. Qed.
Theorem max_1 (a b : R) : Rmax a b >= b. Proof. apply Rle_ge, Rmax_r. Qed.
Theorem max_2 (a b : R) : (a - Rmax a b) * (b - Rmax a b) = 0. Proof. apply Rmax_case; ring. Qed.
