(** * Routing: a rank that some unshared weights reach

    Each node receives indices that its row patches and its column patches write. It compares a digit of
    one with a digit of the other (its turn), and lifts more of them to its parent. The rank is the
    product of the turns. *)

From Coq Require Import BinNat.
From mathcomp Require Import all_ssreflect all_algebra zify.
From Expressive Require Import Definitions Basics Rank Gates Matching.

Set Implicit Arguments.
Unset Strict Implicit.

Section Routes.
Variables (M : nat) (rows : pred nat).

(** The subtree lifts [a] values from its rows and [b] from its columns, and its turns multiply to [T]. *)
Inductive routes : tree -> nat -> nat -> nat -> Prop :=
  | routes_patch i : routes (Patch i) (if rows i then M else 1) (if rows i then 1 else M) 1
  | routes_node r n child (A B T : nat -> nat) a b turn :
      (forall k, k < n -> routes (child k) (A k) (B k) (T k)) -> 0 < n -> 0 < a * b * turn <= r ->
      a * turn <= \prod_(k < n) A k -> b * turn <= \prod_(k < n) B k ->
      routes (Node r n child) a b (\prod_(k < n) T k * turn).

Hypothesis M0 : 0 < M.

Lemma routes_lift t a b T : routes t a b T -> 0 < a /\ 0 < b.
Proof. by case=> [i|*]; [case: (rows i) | lia]. Qed.

(** Each node turns as much as it can, and lifts what is left of the larger side. *)
Record flow := Flow { from_rows : N; from_columns : N; turned : N }.

Fixpoint greedy (t : tree) : flow :=
  match t with
  | Patch i => if rows i then Flow (N.of_nat M) 1 1 else Flow 1 (N.of_nat M) 1
  | Node r n child =>
      let flows := [seq greedy (child k) | k <- iota 0 n] in
      let a := product (map from_rows flows) in
      let b := product (map from_columns flows) in
      let turn := N.min (N.min a b) (N.of_nat r) in
      let lift := (N.min (N.max a b) (N.of_nat r) / turn)%num in
      let total := (product (map turned flows) * turn)%num in
      if (b <=? a)%num then Flow lift 1 total else Flow 1 lift total
  end.

Lemma greedy_routes t : wide 1 t ->
  routes t (N.to_nat (from_rows (greedy t))) (N.to_nat (from_columns (greedy t)))
    (N.to_nat (turned (greedy t))).
Proof.
elim: t => [i _|r n child IH /wideP[r0 n0 filled]] /=.
  by have := routes_patch i; case: (rows i); rewrite /= Nnat.Nat2N.id.
have children k kn := IH k (filled k kn).
set a := product (map from_rows _); set b := product (map from_columns _); set turn := N.min (N.min a b) _.
have [a0 b0] : 0 < N.to_nat a /\ 0 < N.to_nat b.
  by rewrite !productE; split; apply: prodn_gt0 => k; have [] := routes_lift (children k (ltn_ord k)).
set most := N.min (N.max a b) _; set lift := (most / turn)%num.
have [lift0 room] : (0 < lift /\ turn * lift <= most)%num.
  split; first by apply: N.div_str_pos; lia.
  by rewrite [X in (_ <= X)%num](N.div_mod' most turn); apply: N.le_add_r.
clearbody lift; case: N.leb_spec => side; rewrite /= Nnat.N2Nat.inj_mul productE.
all: apply: (routes_node children) => //; rewrite -?(productE _ (fun k => greedy (child k))) -/a -/b; nia.
Qed.

End Routes.

Section Routing.
Variables (R : realFieldType) (net : network) (F : features R) (rows : pred nat).
Local Notation M := (templates net).
Hypotheses (gated : has_gates (pooling net)) (regular_F : invertible M F) (M0 : 0 < M).

(** Each channel above [t] can be any one of the tests [P u v]. *)
Definition decides (t : tree) (P : nat -> nat -> pred input) (a b : nat) : Prop :=
  forall us vs : nat -> nat, exists w, forall c x, us c < a -> vs c < b -> on_grid M x ->
    encodes net (conv net F t w x c) (P (us c) (vs c) x).

Lemma decides_digits t P a b A B (du dv : nat -> nat) :
  decides t P a b -> (forall u, u < A -> du u < a) -> (forall v, v < B -> dv v < b) ->
  decides t (fun u v => P (du u) (dv v)) A B.
Proof.
by move=> H ua vb us vs; have [w Hw] := H (du \o us) (dv \o vs); exists w => c x /ua ? /vb; apply: Hw.
Qed.

Definition carries (t : tree) (a b T : nat) : Prop :=
  exists2 P, decides t P a b & matches M rows true (leaves t) P a b T.

(** The children of a window each test one digit. *)
Lemma carries_window r n child (A B T : nat -> nat) : uniq (leaves (Node r n child)) ->
  (forall k, k < n -> carries (child k) (A k) (B k) (T k)) ->
  exists2 P : nat -> nat -> nat -> pred input,
    forall k, k < n -> decides (child k) (P k) (\prod_(k < n) A k) (\prod_(k < n) B k)
  & matches M rows true (leaves (Node r n child)) (fun u v z => all (fun k => P k u v z) (iota 0 n))
      (\prod_(k < n) A k) (\prod_(k < n) B k) (\prod_(k < n) T k).
Proof.
elim: n => [_ _|n IH]; first by exists (fun _ _ _ _ => true); rewrite // !big_ord0; apply: matches_nothing.
rewrite leaves_last cat_uniq !big_ord_recr => /and3P[once apart _] H.
have [P decideP matchP] := IH once (fun k lt => H k (ltnW lt)); have [Q decideQ matchQ] := H n (ltnSn n).
exists (fun k => if k == n then fun u v => Q (u %% A n) (v %% B n) else fun u v => P k (u %/ A n) (v %/ B n)).
  move=> k lt; case: eqP => [->|ne]; first by apply: decides_digits decideQ _ _ => u /digits_lt[].
  by apply: decides_digits (decideP k ltac:(lia)) _ _ => u /digits_lt[].
apply: eq_matches (matches_both apart matchP matchQ) _ => u v z.
rewrite iota_last all_cat /= eqxx andbT; congr (_ && _); apply: eq_in_all => k.
by rewrite mem_iota => /= /ltn_eqF->.
Qed.

Lemma routes_carries t a b T : routes M rows t a b T -> uniq (leaves t) -> carries t a b T.
Proof.
elim=> {t a b T} [i _|r n child A B T a b turn _ IH n0 room aA bB once].
  exists (fun u v z => z i == if rows i then u else v); last exact: matches_patch.
  move=> us vs; pose test c d := signal R net (d == if rows i then us c else vs c).
  have [w H] := computes_patch i test regular_F.
  by exists w => c x _ _ grid; rewrite H //; apply: encodes_signal.
have [P decideP matchP] := carries_window once (fun k kn => IH k kn (uniq_child once kn)).
eexists; last exact: matches_turn aA bB matchP.
(* The node has a channel for each triple (u, v, d), where d is the digit that it turns. *)
pose us' c := c %/ turn %/ b * turn + c %% turn; pose vs' c := c %/ turn %% b * turn + c %% turn.
have [rest H] := choose_below (fun _ _ _ => 0%R) (fun k kn => decideP k kn us' vs').
move=> us vs; pose pick c d := (us c * b + vs c) * turn + d.
exists (graft (fun c => mean_of R turn (pick c)) rest) => c x ua vb grid.
apply: (gate_node gated (pick := pick c)) => // [|d lt|d k lt kn]; first by lia.
  have : us c * b + vs c < a * b by nia.
  by rewrite /pick; move: (_ + vs c) (a * b) room lt => ? ?; clear; nia.
have [high low] := two_digits (us c * b + vs c) lt; have [high' low'] := two_digits (us c) vb.
have := H k kn (pick c d) x; rewrite /us' /vs' high low high' low'; apply=> //.
  by apply: leq_trans aA; move: ua lt; clear; nia.
by apply: leq_trans bB; move: vb lt; clear; nia.
Qed.

(** Under max pooling, a row and a column that are false throughout add 1. *)
Theorem routing a b T (spare : bool) :
  shared net = false -> uniq (leaves (layout net)) -> routes M rows (layout net) a b T ->
  (spare -> is_max (pooling net) && (T < M ^ shorter_side rows (leaves (layout net)))) ->
  exists w, has_minor M rows (score net F w) (T + spare).
Proof.
move=> unshared once routed room; have [a0 b0] := routes_lift M0 routed.
have [P /(_ (fun _ => 0) (fun _ => 0))[w H] [xs [ys [gx gy test /(_ isT 0 0) only]]]] :=
  routes_carries routed once.
exists w; apply: (@gates_minor _ net gated rows _ (P 0 0) (xs 0) (ys 0)) =>
  // [x grid|i j iT jT|/room/andP[max few]].
- by rewrite score_unshared //; apply: H.
- by rewrite (test 0 0 0 0 i j).
have unused (side : pred nat) zs :
  shorter_side rows (leaves (layout net)) <= count side (leaves (layout net)) ->
    exists2 x, on_grid M x & forall i, i < T -> ~ {in filter side (leaves (layout net)), x =1 zs i}.
  by move=> le; apply: unused_input; rewrite ?filter_uniq // size_filter (leq_trans few) ?leq_pexp2l.
have [x x_on new_x] := unused rows (xs 0) (geq_minl _ _).
have [y y_on new_y] := unused (predC rows) (ys 0) (geq_minr _ _).
split=> //; exists x, y; split=> // z; apply/negP => /only[//|//|i iT same].
  by apply: (new_x i iT) => k; rewrite mem_filter => /andP[side /same]; rewrite /splice side.
by apply: (new_y i iT) => k; rewrite mem_filter => /andP[/negbTE side /same]; rewrite /splice side.
Qed.

End Routing.
