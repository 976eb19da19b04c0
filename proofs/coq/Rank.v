(** * Upper bounds on a rank by adding products, and lower bounds by a minor *)

From mathcomp Require Import all_ssreflect all_algebra zify ring.
From Expressive Require Import Definitions Basics.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

(** The number of patches of [s] on the side that has fewer. *)
Definition shorter_side (rows : pred nat) (s : seq nat) : nat := minn (count rows s) (count (predC rows) s).

Local Open Scope ring_scope.

Section Rank.
Variables (R : realFieldType) (M : nat).
Implicit Types (A : tensor R) (B : input -> input -> R).

(** ** Sums of products *)

(** [rank_at_most] for any matrix [B] whose rows and columns are inputs. *)
Definition splits B (n : nat) : Prop :=
  exists f g : nat -> input -> R, forall x y, on_grid M x -> on_grid M y ->
    B x y = \sum_(k < n) f k x * g k y.

Lemma eq_splits B B' n : splits B n -> (forall x y, on_grid M x -> on_grid M y -> B x y = B' x y) ->
  splits B' n.
Proof. by move=> [f [g H]] same; exists f, g => x y gx gy; rewrite -same ?H. Qed.

Lemma splits_more B m n : splits B m -> (m <= n)%N -> splits B n.
Proof.
move=> [f [g H]] le; exists (fun k x => (k < m)%:R * f k x), g => x y gx gy.
by rewrite H // -(sum_first (fun k => f k x * g k y) le); apply: eq_bigr => k _; rewrite mulrA.
Qed.

Lemma splits_flip B n : splits B n -> splits (fun x y => B y x) n.
Proof. by move=> [f [g H]]; exists g, f => x y gx gy; rewrite H //; apply: eq_bigr => k _; rewrite mulrC. Qed.

Lemma splits_one (f g : input -> R) : splits (fun x y => f x * g y) 1.
Proof. by exists (fun _ => f), (fun _ => g) => x y _ _; rewrite big_ord1. Qed.

Lemma splits_scale u B n : splits B n -> splits (fun x y => u * B x y) n.
Proof.
move=> [f [g H]]; exists (fun k x => u * f k x), g => x y gx gy.
by rewrite H // mulr_sumr; apply: eq_bigr => k _; rewrite mulrA.
Qed.

Lemma splits_add B B' m n : splits B m -> splits B' n -> splits (fun x y => B x y + B' x y) (m + n).
Proof.
move=> [f [g H]] [f' [g' H']].
exists (fun k => if (k < m)%N then f k else f' (k - m)%N), (fun k => if (k < m)%N then g k else g' (k - m)%N).
move=> x y gx gy; rewrite H ?H' // big_split_ord; congr (_ + _); apply: eq_bigr => k _ /=.
  by rewrite ltn_ord.
by rewrite ltnNge leq_addr addKn.
Qed.

Lemma splits_sum Z (B : nat -> input -> input -> R) (n : nat -> nat) :
  (forall a, (a < Z)%N -> splits (B a) (n a)) ->
  splits (fun x y => \sum_(a < Z) B a x y) (\sum_(a < Z) n a).
Proof.
elim: Z => [_|Z IH H]; first by exists (fun _ _ => 0), (fun _ _ => 0) => x y _ _; rewrite !big_ord0.
rewrite big_ord_recr; apply: eq_splits (splits_add (IH _) (H Z _)) _ => // [a /ltnW/H|x y _ _] //.
by rewrite big_ord_recr.
Qed.

(** Ranks add over the channels that a convolution combines. *)
Lemma splits_channels Z (u : nat -> R) (B : nat -> input -> input -> R) n :
  (forall a, (a < Z)%N -> splits (B a) n) -> splits (fun x y => \sum_(a < Z) u a * B a x y) (Z * n).
Proof.
move=> H; rewrite -[Z in (Z * n)%N]card_ord -sum_nat_const.
by apply: (@splits_sum Z (fun a x y => u a * B a x y) (fun _ => n)) => a /H; apply: splits_scale.
Qed.

(** Rows with the same [key] are equal, so the rank is at most the number of keys. *)
Lemma splits_keys (T : eqType) (key : input -> T) (keys : seq T) (row : T -> input -> R) :
  (forall x, on_grid M x -> key x \in keys) -> splits (fun x y => row (key x) y) (size keys).
Proof.
move=> listed; exists (fun k x => (k == index (key x) keys)%:R), (fun k => row (nth (key id) keys k)).
by move=> x y /listed H _; rewrite (sum_single (fun k => row (nth _ keys k) y)) ?nth_index ?index_mem.
Qed.

(** ** The shorter side *)

Lemma splits_side (s : seq nat) B :
  (forall x x' y, {in s, x =1 x'} -> B x y = B x' y) -> splits B (M ^ size s).
Proof.
move=> local; rewrite -[(M ^ _)%N](size_iota 0).
apply: eq_splits (@splits_keys _ (number M s) _ (fun k => B (spelling M s k)) _) _ => [x gx|x y gx _].
  by rewrite mem_iota number_lt.
exact/local/spelling_number.
Qed.

Lemma rank_at_most_side (s : seq nat) rows A : (forall x y, {in s, x =1 y} -> A x = A y) ->
  rank_at_most M rows A (M ^ shorter_side rows s).
Proof.
move=> local; rewrite /shorter_side; case: leqP => _; rewrite -size_filter.
  apply: splits_side => x x' y same; apply: local => i is_in; rewrite /splice.
  by case: ifP => // ri; rewrite same // mem_filter ri.
apply: (@splits_flip (fun y x => A (splice rows x y))); apply: splits_side => y y' x same.
by apply: local => i is_in; rewrite /splice; case: ifP => // ri; rewrite same // mem_filter /= ri.
Qed.

(** ** Minors *)

(** The rows of the n x n matrix [D] are linearly independent. *)
Definition nonsingular (n : nat) (D : nat -> nat -> R) : Prop :=
  forall c : nat -> R, (forall j, (j < n)%N -> \sum_(i < n) c i * D i j = 0) -> forall i, (i < n)%N ->
    c i = 0.

Lemma nonsingularP n D : reflect (nonsingular n D) (\det (\matrix_(i < n, j < n) D i j) != 0).
Proof.
case: n => [|n]; first by rewrite det_mx00 oner_neq0; left.
apply: (iffP (negPP det0P)) => [regular c null i lt|H [v /eqP nonzero null]].
  have [/rowP/(_ (Ordinal lt))|ne] := eqVneq (\row_(k < n.+1) c k) 0; first by rewrite !mxE.
  case: regular; exists (\row_k c (val k)) => //; apply/rowP => j; rewrite !mxE -[RHS](null j) //.
  by apply: eq_bigr => k _; rewrite !mxE.
apply/nonzero/rowP => i; rewrite mxE -[i]inord_val; apply: (H (fun k => v 0 (inord k))) => // j lt.
move/rowP/(_ (Ordinal lt)): null; rewrite !mxE => E; rewrite -[RHS]E.
by apply: eq_bigr => k _; rewrite inord_val mxE.
Qed.

Lemma eq_nonsingular n D D' :
  nonsingular n D -> (forall i j, (i < n)%N -> (j < n)%N -> D i j = D' i j) -> nonsingular n D'.
Proof.
by move=> H same c null; apply: H => j lt; rewrite -[RHS](null j) //; apply: eq_bigr => i _; rewrite same.
Qed.

Lemma triangular_nonsingular n D :
  (forall i j, (i < j < n)%N -> D i j = 0) -> (forall i, (i < n)%N -> D i i != 0) -> nonsingular n D.
Proof.
move=> above diagonal; apply/nonsingularP; rewrite det_trig.
  by apply/prodf_neq0 => i _; rewrite mxE diagonal.
by apply/is_trig_mxP => i j lt; rewrite mxE above // lt /=.
Qed.

(** The row inputs [xs 0], ..., [xs (n - 1)] and as many column inputs give a non-singular submatrix. *)
Definition has_minor (rows : pred nat) A (n : nat) : Prop :=
  exists xs ys : nat -> input, [/\ forall i, on_grid M (xs i), forall j, on_grid M (ys j)
    & nonsingular n (fun i j => A (splice rows (xs i) (ys j)))].

Lemma eq_has_minor rows A A' n : has_minor rows A n -> same_tensor M A A' -> has_minor rows A' n.
Proof.
move=> [xs [ys [gx gy H]]] same; exists xs, ys; split=> //.
by apply: eq_nonsingular H _ => i j _ _; apply/same/splice_on_grid.
Qed.

Theorem minor_rank rows A n : has_minor rows A n -> rank_at_least M rows A n.
Proof.
move=> [xs [ys [gx gy /nonsingularP]]] + m [f [g H]]; rewrite -unitfE -unitmxE => /mxrank_unit <-.
rewrite (_ : \matrix_(i, j) _ = \matrix_(i < n, k < m) f k (xs i) *m \matrix_(k < m, j < n) g k (ys j)).
  exact: mulmx_max_rank.
by apply/matrixP => i j; rewrite !mxE H //; apply: eq_bigr => k _; rewrite !mxE.
Qed.

Lemma rank_at_least_less rows A m n : (m <= n)%N -> rank_at_least M rows A n -> rank_at_least M rows A m.
Proof. by move=> le H k /H; apply: leq_trans. Qed.

(** ** Approximation *)

(** A matrix close to an invertible one is invertible. A vector [v] in its kernel would satisfy
    v = v (D - D') D^-1, and so be shorter than itself. *)
Lemma invertible_nearby n (D : 'M[R]_n) : \det D != 0 ->
  exists2 margin : R, 0 < margin & forall D' : 'M_n, (forall i j, `|D' i j - D i j| <= margin) ->
    \det D' != 0.
Proof.
rewrite -unitfE -unitmxE => unit; pose C := \sum_k \sum_j `|invmx D j k|.
have C0 : 0 <= C by do 2!apply: sumr_ge0 => ? _.
have C1 : 0 < C + 1 by rewrite ltr_wpDl ?ltr01.
exists (C + 1)^-1 => [|D' close]; first by rewrite invr_gt0.
apply/det0P => -[v /rV0Pn[i0 nonzero] null]; pose length := \sum_i `|v 0 i|.
have positive : 0 < length by rewrite /length (bigD1 i0) //= ltr_wpDr ?normr_gt0 ?sumr_ge0.
have fixed : v = v *m (D - D') *m invmx D by rewrite mulmxBr null subr0 mulmxK.
suff : length <= length / (C + 1) * C.
  by rewrite mulrAC ler_pdivlMr // ler_pM2l // gerDl ler10.
rewrite {1}/length [X in _ <= X]mulr_sumr; apply: ler_sum => k _; rewrite {1}fixed mxE mulr_sumr.
apply: le_trans (ler_norm_sum _ _ _) (ler_sum _ _) => j _; rewrite normrM ler_wpM2r // mxE mulr_suml.
by apply: le_trans (ler_norm_sum _ _ _) (ler_sum _ _) => i _; rewrite normrM ler_wpM2l // !mxE distrC.
Qed.

(** Every tensor of a smaller rank stays a fixed distance away. *)
Theorem minor_margin rows A n : has_minor rows A n ->
  exists2 margin : R, 0 < margin & forall A' m, rank_at_most M rows A' m -> (m < n)%N ->
    exists2 x, on_grid M x & margin <= `|A' x - A x|.
Proof.
move=> [xs [ys [gx gy /nonsingularP/invertible_nearby[margin positive near]]]].
exists margin => // A' m low; pose at_ (ij : 'I_n * 'I_n) := splice rows (xs ij.1) (ys ij.2).
case: (pickP (fun ij => margin <= `|A' (at_ ij) - A (at_ ij)|)) => [ij far _|close].
  by exists (at_ ij) => //; apply: splice_on_grid.
rewrite ltnNge (@minor_rank rows A' n) //; exists xs, ys; split=> //.
by apply/nonsingularP/near => i j; rewrite !mxE ltW // ltNge (close (i, j)).
Qed.

End Rank.
